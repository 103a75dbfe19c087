/* record.h: rows as values. A record is a byte string that holds its fields' names and types as well as
 * their values, so code that only moves values treats it as any other string, and code that reads one
 * needs no RecordShape. Nothing in it is aligned, and any field is one step away. */
#pragma once

#include "engine/types/type.h"

/* There is a value, which is copied and may be null, for each field of the shape. In a kernel, use
 * kernel_make_record. */
Value record_make(const RecordShape *shape, const Value *fields, Arena *arena);
/* The same in two steps: the bytes that it needs, and then the record, written to that many at `place`. */
size_t record_measure(const RecordShape *shape, const Value *fields);
StringView record_store(char *place, const RecordShape *shape, const Value *fields);

/* Its strings share the record's bytes. */
typedef struct RecordEntry {
    StringView name;
    TypeId type;
    Value value;
} RecordEntry;

size_t record_field_count(const StringView *record);
/* Fields count from 0. */
RecordEntry record_entry(const StringView *record, size_t index);
