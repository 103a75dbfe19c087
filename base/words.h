/* words.h: small constant sets of names, written as one string with spaces between them. */
#pragma once

#include <stdbool.h>

bool words_contain(const char *words, const char *word);
