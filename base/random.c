#include "base/random.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"

void random_fill(void *bytes, size_t length) {
    if (getentropy(bytes, length) != 0) {
        log_error("the system gave no random bytes");
        abort();
    }
}
