/* index_properties.c: what an index can do, by its access method. A property that is not known is null. */
#include "base/ascii.h"
#include "connectors/system/builtin/tables.h"
#include "connectors/system/functions/support.h"

/* Each list of properties has a space before and after every one. */
#define METHOD_PROPERTIES " can_order can_unique can_multi_col can_exclude can_include "
#define INDEX_PROPERTIES " clusterable index_scan bitmap_scan backward_scan "
#define ORDER_PROPERTIES " asc desc nulls_first nulls_last orderable "
#define BTREE_COLUMN_PROPERTIES " returnable search_array search_nulls "

static const Option properties_by_method[] = {
    {"btree", METHOD_PROPERTIES INDEX_PROPERTIES},
    {"hash", " can_exclude index_scan bitmap_scan backward_scan "},
    {"gist", " can_multi_col can_exclude can_include clusterable index_scan bitmap_scan "},
    {"gin", " can_multi_col bitmap_scan "},
    {"spgist", " can_exclude can_include index_scan bitmap_scan "},
    {"brin", " can_multi_col bitmap_scan "},
};

/* The last argument, as the lists have it. */
static const char *property_asked(const Call *call, const Value *arguments) {
    const char *name =
        ascii_lower_copy(argument_text(call, &arguments[call->argument_count - 1]), call->scratch);
    return arena_format(call->scratch, " %s ", strchr(name, ' ') == NULL ? name : "");
}

static bool give_property(const char *method, const char *property, const char *known, Value *result) {
    for (size_t at = 0; at < COUNT_OF(properties_by_method) && strstr(known, property) != NULL; at++) {
        if (strcmp(properties_by_method[at].key, method) == 0) {
            return give_integer(strstr(properties_by_method[at].value, property) != NULL, result);
        }
    }
    return give_null(result);
}

static MUST_USE bool test_method(const Call *call, const Value *arguments, Value *result, Error *error) {
    for (const FixedRow *method = builtin_access_methods; method->name != NULL; method++) {
        if (method->oid == argument_oid(&arguments[0])) {
            return give_property(method->name, property_asked(call, arguments), METHOD_PROPERTIES, result);
        }
    }
    return give_null(result);
}
DEFINE_CATALOG_KERNEL(method_kernel, test_method)

static const ListedIndex *find_index(const Call *call, const Value *arguments) {
    const DirectoryRelation *relation =
        directory_get_relation(call_directory(call), argument_oid(&arguments[0]));
    return relation != NULL ? relation->index : NULL;
}

static MUST_USE bool test_index(const Call *call, const Value *arguments, Value *result, Error *error) {
    const ListedIndex *index = find_index(call, arguments);
    return index == NULL
               ? give_null(result)
               : give_property(index->method, property_asked(call, arguments), INDEX_PROPERTIES, result);
}
DEFINE_CATALOG_KERNEL(index_kernel, test_index)

static MUST_USE bool test_column(const Call *call, const Value *arguments, Value *result, Error *error) {
    /* By the column's option. */
    static const char *const orders[] = {
        " orderable asc nulls_last ",
        " orderable desc nulls_last ",
        " orderable asc nulls_first ",
        " orderable desc nulls_first ",
    };
    const ListedIndex *index = find_index(call, arguments);
    Int128 number = arguments[1].integer;
    if (index == NULL || number < 1 || number > (Int128)index->columns.count) {
        return give_null(result);
    }
    const char *property = property_asked(call, arguments);
    bool is_btree = strcmp(index->method, "btree") == 0;
    if (number > (Int128)index->key_count) {
        bool is_known = strstr(" orderable distance_orderable returnable ", property) != NULL;
        return is_known ? give_integer(strcmp(property, " returnable ") == 0, result) : give_null(result);
    }
    if (strstr(ORDER_PROPERTIES, property) != NULL) {
        const char *order = orders[(size_t)index->options.items[number - 1] % COUNT_OF(orders)];
        return give_integer(is_btree && strstr(order, property) != NULL, result);
    }
    if (is_btree && strstr(" distance_orderable" BTREE_COLUMN_PROPERTIES, property) != NULL) {
        return give_integer(strstr(BTREE_COLUMN_PROPERTIES, property) != NULL, result);
    }
    return give_null(result);
}
DEFINE_CATALOG_KERNEL(column_kernel, test_column)

static MUST_USE bool find_position(const Call *call, const Value *arguments, Value *result, Error *error) {
    const ListedIndex *index = find_index(call, arguments);
    for (size_t at = 0; index != NULL && at < index->columns.count; at++) {
        if (index->columns.items[at] == arguments[1].integer) {
            return give_integer((Int128)at + 1, result);
        }
    }
    return give_null(result);
}
DEFINE_CATALOG_KERNEL(position_kernel, find_position)

static const Function functions[] = {
    CATALOG_FUNCTION("pg_indexam_has_property", TYPE_BOOLEAN, method_kernel, TYPE_OID, TYPE_TEXT),
    SOURCE_FUNCTION("pg_index_has_property", TYPE_BOOLEAN, index_kernel, TYPE_REGCLASS, TYPE_TEXT),
    SOURCE_FUNCTION("pg_index_column_has_property", TYPE_BOOLEAN, column_kernel, TYPE_REGCLASS, TYPE_INTEGER,
                    TYPE_TEXT),
    SOURCE_FUNCTION("_pg_index_position", TYPE_INTEGER, position_kernel, TYPE_OID, TYPE_SMALLINT),
};

const FunctionTable index_property_functions = FUNCTION_TABLE(functions);
