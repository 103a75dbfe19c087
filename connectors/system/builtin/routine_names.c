/* Routines by name, as regproc and regprocedure read and write them. */
#include "connectors/system/builtin/routines.h"
#include "connectors/system/builtin/types.h"

typedef ARRAY(uint32_t) OidList;

static bool takes_types(const CatalogRoutine *routine, OidList types) {
    TRY((size_t)routine->input_count == types.count);
    for (size_t at = 0; at < types.count; at++) {
        TRY(routine->arguments.items[at].type == types.items[at]);
    }
    return true;
}

static const CatalogRoutine *find_taking(CatalogRoutineList overloads, OidList types) {
    FOR_EACH (overload, overloads) {
        if (takes_types(overload, types)) {
            return overload;
        }
    }
    return NULL;
}

static OidList list_input_types(const CatalogRoutine *routine, Arena *arena) {
    OidList types = {0};
    for (int16_t at = 0; at < routine->input_count; at++) {
        ARRAY_PUSH(arena, &types, routine->arguments.items[at].type);
    }
    return types;
}

/* An overload hides those with the same arguments in the later schemas of the path. */
static CatalogRoutineList list_visible(Directory *directory, const char *name, Arena *arena) {
    CatalogRoutineList visible = {0};
    DirectorySchemaList path = directory_search_path(directory, true);
    FOR_EACH (schema, path) {
        CatalogRoutineList earlier = visible;
        CatalogRoutineList overloads = catalog_routines_named(directory, schema, name, arena);
        FOR_EACH (overload, overloads) {
            if (earlier.count == 0 || find_taking(earlier, list_input_types(overload, arena)) == NULL) {
                ARRAY_PUSH(arena, &visible, overload);
            }
        }
    }
    return visible;
}

bool catalog_routine_is_visible(Directory *directory, const CatalogRoutine *routine, Arena *scratch) {
    CatalogRoutineList visible = list_visible(directory, routine->name, scratch);
    FOR_EACH (overload, visible) {
        if (overload->oid == routine->oid) {
            return true;
        }
    }
    return false;
}

static MUST_USE bool list_named(Directory *directory, const char *text, Arena *scratch,
                                CatalogRoutineList *overloads, Error *error) {
    QualifiedName name;
    const DirectorySchema *schema;
    TRY(directory_parse_name(text, scratch, &name, error) &&
        directory_resolve_schema(directory, name, scratch, &schema, error));
    *overloads = schema != NULL ? catalog_routines_named(directory, schema, name.name.text, scratch)
                                : list_visible(directory, name.name.text, scratch);
    return true;
}

/* The first of `stops` that is outside quotes and brackets, or else the end. */
static const char *find_outside(const char *text, const char *stops) {
    bool is_quoted = false;
    for (int depth = 0; *text != '\0'; text++) {
        is_quoted ^= *text == '"';
        if (is_quoted) {
            continue;
        }
        if (depth == 0 && strchr(stops, *text) != NULL) {
            break;
        }
        depth += (*text == '(') - (*text == ')');
    }
    return text;
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t\n\r\f");
}

/* `text` comes after the opening parenthesis. */
static MUST_USE bool read_types(Directory *directory, const char *text, Arena *scratch, OidList *types,
                                Error *error) {
    const char *stop = skip_spaces(text);
    for (bool has_more = *stop != ')'; has_more; text = stop + 1) {
        stop = find_outside(text, ",)");
        if (*stop == '\0') {
            break;
        }
        uint32_t type;
        TRY(catalog_type_find(directory, arena_copy_text(scratch, text, (size_t)(stop - text)), scratch,
                              &type, error));
        ARRAY_PUSH(scratch, types, type);
        has_more = *stop == ',';
    }
    if (*stop == '\0' || *skip_spaces(stop + 1) != '\0') {
        FAIL(error, SQLSTATE_INVALID_TEXT_REPRESENTATION, "expected a right parenthesis");
    }
    return true;
}

static MUST_USE bool list_with_signature(Directory *directory, const char *text, Arena *scratch,
                                         CatalogRoutineList *matches, Error *error) {
    const char *opening = find_outside(text, "(");
    if (*opening == '\0') {
        FAIL(error, SQLSTATE_INVALID_TEXT_REPRESENTATION, "expected a left parenthesis");
    }
    CatalogRoutineList overloads;
    OidList types = {0};
    TRY(list_named(directory, arena_copy_text(scratch, text, (size_t)(opening - text)), scratch, &overloads,
                   error));
    TRY(read_types(directory, opening + 1, scratch, &types, error));
    const CatalogRoutine *match = find_taking(overloads, types);
    if (match != NULL) {
        ARRAY_PUSH(scratch, matches, match);
    }
    return true;
}

bool catalog_routine_find(Directory *directory, DirectoryKind kind, const char *name, Arena *scratch,
                          uint32_t *oid, Error *error) {
    CatalogRoutineList matches = {0};
    TRY(kind == DIRECTORY_SIGNATURE ? list_with_signature(directory, name, scratch, &matches, error)
                                    : list_named(directory, name, scratch, &matches, error));
    if (matches.count == 0) {
        FAIL(error, SQLSTATE_UNDEFINED_FUNCTION, "function \"%s\" does not exist", name);
    }
    if (matches.count > 1) {
        FAIL(error, SQLSTATE_AMBIGUOUS_FUNCTION, "more than one function named \"%s\"", name);
    }
    *oid = matches.items[0]->oid;
    return true;
}

static void write_name(Directory *directory, DirectoryKind kind, const CatalogRoutine *routine,
                       Arena *scratch, Buffer *output) {
    bool needs_schema =
        !catalog_routine_is_visible(directory, routine, scratch) ||
        (kind == DIRECTORY_FUNCTION && list_visible(directory, routine->name, scratch).count > 1);
    directory_write_name(needs_schema ? directory_get_schema(directory, routine->schema) : NULL,
                         routine->name, output);
    if (kind == DIRECTORY_FUNCTION) {
        return;
    }
    buffer_append_byte(output, '(');
    for (int16_t at = 0; at < routine->input_count; at++) {
        buffer_append_string(output, at > 0 ? "," : "");
        catalog_type_write_name(directory, routine->arguments.items[at].type, output);
    }
    buffer_append_byte(output, ')');
}

bool catalog_routine_write_name(Directory *directory, DirectoryKind kind, uint32_t oid, Buffer *output) {
    Arena *scratch = arena_create();
    const CatalogRoutine *routine = catalog_routine_get(directory, oid, scratch);
    if (routine != NULL) {
        write_name(directory, kind, routine, scratch, output);
    }
    arena_destroy(scratch);
    return routine != NULL;
}
