/* record.h: values of type record, and their fields. */
#pragma once

#include "planner/bind/columns.h"

/* A record of the columns' values, which are readable and typed, with their names. */
const Expression *record_create(Binder *binder, NamedColumnList fields);
/* Appends every field of a record, as (value).* does. Fails if the value is no record with known fields. */
MUST_USE bool record_expand(Binder *binder, Located record, NamedColumnList *fields, Error *error);
