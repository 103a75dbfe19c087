/* orders.h: which of a server's calls are to fail. failing_calls.py gives the orders, through a file that
 * both processes have mapped, and reads a trace of the calls that counted. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>

#define EXPORTED __attribute__((visibility("default")))

/* The function that a preloaded one stands in front of. */
#define REAL(function)                          \
    ({                                          \
        static void *_Atomic real;              \
        if (real == NULL) {                     \
            real = dlsym(RTLD_NEXT, #function); \
        }                                       \
        (__typeof__(&(function)))real;          \
    })

/* Ends a preloaded function with the real one's result, or else with `failure`. */
#define PASS_ON(is_spoiled, failure, function, ...) \
    do {                                            \
        if (!(is_spoiled)) {                        \
            return REAL(function)(__VA_ARGS__);     \
        }                                           \
        if (orders_let_take_effect()) {             \
            (void)!REAL(function)(__VA_ARGS__);     \
            orders_set_errno();                     \
        }                                           \
        return failure;                             \
    } while (0)

/* Whether any call counts just now. */
bool orders_are_given(void);
/* Counts the call if the orders take it in. If it is to fail, sets errno, or ends the process. */
bool orders_spoil(const char *call, const char *subject);
/* The same for a call on a descriptor, which fails as a broken connection does if that is a socket. */
bool orders_spoil_socket(const char *call, int socket);
/* Whether a spoiled call is carried out all the same. */
bool orders_let_take_effect(void);
void orders_set_errno(void);
