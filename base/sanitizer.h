/* sanitizer.h: what allocators need to show their memory to the sanitizers, under GCC and Clang. */
#pragma once

#if defined(__SANITIZE_ADDRESS__)
#define HAS_ADDRESS_SANITIZER 1
#elif defined(__has_feature)
#define HAS_ADDRESS_SANITIZER __has_feature(address_sanitizer)
#else
#define HAS_ADDRESS_SANITIZER 0
#endif

/* That one or ThreadSanitizer. */
#if HAS_ADDRESS_SANITIZER || defined(__SANITIZE_THREAD__)
#define HAS_SANITIZER 1
#elif defined(__has_feature)
#define HAS_SANITIZER __has_feature(thread_sanitizer)
#else
#define HAS_SANITIZER 0
#endif

#if HAS_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

#include "base/common.h"

/* Any use of these bytes, which are from malloc, is reported from now until they are freed. */
static inline void sanitizer_forbid(const void *bytes, size_t length) {
#if HAS_ADDRESS_SANITIZER
    __asan_poison_memory_region(bytes, length);
#endif
}
