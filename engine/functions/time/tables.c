#include "engine/functions/builtin.h"

extern const FunctionTable datetime_functions, datetime_operators, datetime_extract_functions,
    datetime_truncate_functions, datetime_make_functions, datetime_span_functions,
    datetime_databricks_functions;

const FunctionTable *const time_tables[] = {&datetime_functions,
                                            &datetime_operators,
                                            &datetime_extract_functions,
                                            &datetime_truncate_functions,
                                            &datetime_make_functions,
                                            &datetime_span_functions,
                                            &datetime_databricks_functions,
                                            NULL};
