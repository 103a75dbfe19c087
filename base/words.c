#include "base/words.h"

#include <string.h>

bool words_contain(const char *words, const char *word) {
    size_t wanted = strlen(word);
    for (size_t length; *(words += strspn(words, " ")) != '\0'; words += length) {
        length = strcspn(words, " ");
        if (length == wanted && memcmp(words, word, length) == 0) {
            return true;
        }
    }
    return false;
}

bool words_list_has(StringList words, const char *word) {
    FOR_EACH (listed, words) {
        if (strcmp(listed, word) == 0) {
            return true;
        }
    }
    return false;
}
