#include "connectors/odbc/refine.h"

#include <stdlib.h>

#include "connectors/postgres/fingerprint.h"
#include "connectors/postgres/schema.h"

enum {
    /* Servers that only resemble PostgreSQL give an earlier one, and lack parts of its catalog. */
    FIRST_POSTGRES_RELEASE = 12,
};

bool odbc_identify_server(Link *link, Product claimed, Arena *scratch, NativeServer *server, Error *error) {
    static const char postgres[] = "PostgreSQL ";
    StringList versions = {0};
    TRY((claimed != PRODUCT_POSTGRES && claimed != PRODUCT_MYSQL) ||
        link_query_names(link, "SELECT version()", scratch, &versions, error));
    const char *version = versions.count == 1 && versions.items[0] != NULL ? versions.items[0] : "";
    bool is_postgres = claimed == PRODUCT_POSTGRES && strncmp(version, postgres, strlen(postgres)) == 0 &&
                       strtol(version + strlen(postgres), NULL, 10) >= FIRST_POSTGRES_RELEASE;
    *server = (NativeServer){.is_identified = true,
                             .product = is_postgres || claimed == PRODUCT_MYSQL ? claimed : PRODUCT_OTHER,
                             .flavor = mysql_schema_flavor(version)};
    return true;
}

bool odbc_fingerprint_natively(Link *link, const NativeServer *server, DefinitionList definitions,
                               Arena *scratch, Error *error) {
    return (server->product == PRODUCT_POSTGRES ? postgres_fingerprint : mysql_schema_fingerprint)(
        link, definitions, scratch, error);
}

static bool have_same_columns(const Definition *left, const Definition *right) {
    TRY(left->columns.count == right->columns.count);
    for (size_t index = 0; index < left->columns.count; index++) {
        TRY(strcmp(left->columns.items[index].name, right->columns.items[index].name) == 0);
    }
    return true;
}

/* What the source computes comes as text, since drivers describe it in ways of their own. */
static const ColumnForm *read_as_text(const ColumnForm *form, TypeId type, Product product, Arena *arena) {
    ColumnForm *copy = arena_copy(arena, form, sizeof *copy);
    copy->encoding = ENCODING_TEXT;
    if (!type_is_string(type)) {
        copy->fetched = product == PRODUCT_POSTGRES ? "CAST($ AS text)" : "CAST($ AS CHAR)";
    }
    return copy;
}

/* Not every driver passes any character of a query on intact, and PostgreSQL's takes "?" for a parameter. */
static const Dialect *adapt_dialect(const Dialect *native, Product product, Arena *arena) {
    Dialect *dialect = arena_copy(arena, native, sizeof *dialect);
    dialect->needs_plain_strings = true;
    dialect->is_in_utc = product == PRODUCT_MYSQL;
    dialect->computed[TYPE_JSONB] = NULL;
    for (TypeId type = 0; type < TYPE_COUNT; type++) {
        if (dialect->computed[type] != NULL) {
            dialect->computed[type] = read_as_text(dialect->computed[type], type, product, arena);
        }
    }
    return dialect;
}

static bool has_same_values(Type native, Type described) {
    if (type_is_integer(native.id)) {
        return type_is_integer(described.id);
    }
    if (native.id == TYPE_VARCHAR) {
        return described.id == TYPE_TEXT;
    }
    return native.id == described.id &&
           (described.modifier == NO_MODIFIER || described.modifier == native.modifier);
}

/* PostgreSQL's driver describes an interval in a result as a string, and MariaDB's an ENUM as padded. */
Type odbc_choose_type(Type native, Type described) {
    bool is_misdescribed = (native.id == TYPE_INTERVAL && described.id == TYPE_TEXT) ||
                           (native.id == TYPE_TEXT && described.id == TYPE_CHARACTER);
    return is_misdescribed ? native : described;
}

/* The column keeps the driver's type and way of reading, and compares as it does without ODBC. */
static void merge_column(Definition *definition, size_t index, Type described, const ColumnForm *reading,
                         Product product) {
    TableColumn *column = &definition->columns.items[index];
    const ColumnForm **form = &definition->forms.items[index];
    column->unreadable_type = NULL;
    bool is_interval_as_text = column->type.id == TYPE_INTERVAL && described.id == TYPE_TEXT;
    described = odbc_choose_type(column->type, described);
    bool is_converted_text =
        described.id == TYPE_TEXT && column->type.id == TYPE_TEXT && (*form)->fetched != NULL;
    if (is_converted_text || is_interval_as_text) {
        *form = read_as_text(*form, described.id, product, definition->arena);
        return;
    }
    if (has_same_values(column->type, described) && (*form)->fetched == NULL) {
        ColumnForm *merged = arena_copy(definition->arena, *form, sizeof *merged);
        /* The exact form of a MySQL date is null for an impossible day, which the driver would pass on. */
        bool may_be_impossible =
            product == PRODUCT_MYSQL && (described.id == TYPE_DATE || described.id == TYPE_TIMESTAMP);
        merged->fetched = may_be_impossible ? merged->exact : reading->fetched;
        merged->encoding = reading->encoding;
        if (product == PRODUCT_POSTGRES && column->type.id == TYPE_VARCHAR && merged->exact != NULL) {
            merged->exact = dialect_apply_form(merged->exact, "CAST($ AS text)", definition->arena);
        }
        *form = merged;
    } else {
        *form = reading;
        column->statistics.has_range = false;
    }
    column->type = described;
}

bool odbc_refine_definition(Link *link, const NativeServer *server, Definition *definition, Arena *scratch,
                            Error *error) {
    Product product = server->product;
    Definition described = *definition;
    memset(&definition->columns, 0, sizeof definition->columns);
    memset(&definition->forms, 0, sizeof definition->forms);
    TRY(product == PRODUCT_POSTGRES
            ? postgres_describe(link, definition, scratch, error)
            : mysql_schema_describe(link, server->flavor, definition, scratch, error));
    if (!have_same_columns(definition, &described)) {
        definition->dialect = described.dialect;
        definition->columns = described.columns;
        definition->forms = described.forms;
        definition->unique_keys = described.unique_keys;
        definition->never_null = described.never_null;
    } else {
        definition->dialect = adapt_dialect(definition->dialect, product, definition->arena);
        for (size_t index = 0; index < described.columns.count; index++) {
            merge_column(definition, index, described.columns.items[index].type, described.forms.items[index],
                         product);
        }
    }
    definition->block_count = 0;
    return true;
}
