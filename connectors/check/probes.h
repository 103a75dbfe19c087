/* probes.h: the queries with which CHECK CONNECTION tries each rule, and the awkward rows that they read.
 * A probe is in our own SQL, and reads the table t, whose columns are those samples that it names. */
#pragma once

#include "connectors/sql/dialect.h"

enum {
    SAMPLE_ROWS = 10
};

typedef struct Sample {
    const char *name;
    const char *type;
    /* NULL for a null. The first is the widest, since Teradata gives a union the types of its first row. */
    const char *values[SAMPLE_ROWS];
} Sample;

typedef ARRAY(const Sample *) SampleList;

/* The written ones, and a call of each function and aggregate that the dialect has under the rule. Some of
 * the calls may not be valid. */
StringList probes_list(const Dialect *dialect, Rule rule, Arena *arena);
SampleList probes_find_samples(const char *probe, Arena *arena);
