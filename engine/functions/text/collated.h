/* collated.h: the functions that a COLLATE clause turns into. SQL cannot name them. Those for a language have
 * one more argument than their plain forms: last comes the collation's name, as a constant of type text. */
#pragma once

#include "engine/functions/function.h"

typedef enum CollationKind {
    COLLATION_UNKNOWN,
    COLLATION_DEFAULT,  /* "default", "C.utf8": as if there were no clause */
    COLLATION_ASCII,    /* "C", "POSIX", "ucs_basic": the default order, but only A to Z have a case */
    COLLATION_LANGUAGE, /* "en-US-x-icu" */
} CollationKind;

CollationKind collation_kind(const char *name);

/* (text, name) to a bytea whose order is the text's, and which is equal only for equal texts. It is for
 * COLLATION_LANGUAGE. */
extern const Function collated_key_function;

/* What takes the place of upper, lower, initcap, ILIKE or NOT ILIKE under COLLATION_LANGUAGE; NULL for any
 * other function. Its arguments are declared as text, and take any string type as it is. */
const Function *collated_variant(const Function *plain);
/* Whether it is one of those, or matches a regular expression. */
bool collated_asks_about_letters(const Function *plain);
/* What takes the place of such a function under COLLATION_ASCII. It has the same arguments. */
Function collated_ascii_variant(const Function *plain);
