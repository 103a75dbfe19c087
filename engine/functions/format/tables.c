#include "engine/functions/builtin.h"

extern const FunctionTable date_writing_functions, date_reading_functions, number_writing_functions,
    number_reading_functions;

const FunctionTable *const format_tables[] = {&date_writing_functions, &date_reading_functions,
                                              &number_writing_functions, &number_reading_functions, NULL};
