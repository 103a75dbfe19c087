/* targets.h: what libFuzzer feeds. A target may refuse any input, but only with an ordinary error. */
#pragma once

#include "planner/parse/route.h"
#include "tests/fuzz/client.h"
#include "tests/fuzz/runner.h"

/* What lasts from one input to the next. A target makes the parts that it needs, when it first does. */
typedef struct Fuzzer {
    Arena *arena;
    RouteContext routing;
    Host *host;
    Runner *runner;
    const char *folder; /* that the files are in */
} Fuzzer;

typedef struct Input {
    const char *bytes; /* with a terminator after them */
    size_t length;
    Arena *arena; /* ends with the input */
} Input;

typedef void Target(Fuzzer *fuzzer, Input input);

Target fuzz_startup, fuzz_messages;
Target fuzz_statements, fuzz_texts;
Target fuzz_type_text, fuzz_type_binary;
Target fuzz_parquet, fuzz_delta_log, fuzz_delta_checkpoint, fuzz_deletion_vector, fuzz_csv, fuzz_json;

/* Ready for the queries of the input whose arena that is. */
Runner *fuzzer_runner(Fuzzer *fuzzer, bool is_administrator, Arena *arena);
/* Takes the text up to the next zero byte, or else all of it. */
const char *input_take_text(Input *input);
