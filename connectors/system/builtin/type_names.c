/* Types by name. Workers read names too, and PostgreSQL's grammar cannot run there, so the few spellings that
 * SQL has for types are read here. */
#include <ctype.h>
#include <stdlib.h>

#include "connectors/system/builtin/types.h"
#include "engine/types/type_names.h"

typedef struct TypeName {
    char
        *words; /* in lower case outside quotes, with one space between two, and with no modifier or bounds */
    bool is_array;
    long modifier; /* its first number, or 0 */
} TypeName;

static void trim_end(TypeName *name, size_t *length) {
    while (*length > 0 && name->words[*length - 1] == ' ') {
        --*length;
    }
    name->words[*length] = '\0';
}

/* Knowing the text's `last` of the kind saves a search to its end for each bracket that is left open. */
static const char *find_closing(const char *opening, const char *last) {
    return last != NULL && last > opening ? strchr(opening, *last) : NULL;
}

static TypeName read_type_name(const char *text, Arena *arena) {
    TypeName name = {.words = arena_copy_string(arena, text)};
    size_t length = 0;
    bool is_quoted = false;
    const char *last_parenthesis = strrchr(text, ')');
    const char *last_bracket = strrchr(text, ']');
    for (const char *next = text; *next != '\0'; next++) {
        is_quoted ^= *next == '"';
        if (is_quoted) {
            name.words[length++] = *next;
            continue;
        }
        const char *closing = *next == '('   ? find_closing(next, last_parenthesis)
                              : *next == '[' ? find_closing(next, last_bracket)
                                             : NULL;
        if (closing != NULL) {
            name.is_array |= *next == '[';
            name.modifier = *next == '(' ? strtol(next + 1, NULL, 10) : name.modifier;
            next = closing;
        }
        if (closing == NULL && !isspace((unsigned char)*next)) {
            name.words[length++] = (char)tolower((unsigned char)*next);
        } else if (length > 0 && name.words[length - 1] != ' ') {
            name.words[length++] = ' ';
        }
    }
    trim_end(&name, &length);
    if (length > strlen(" array") && strcmp(name.words + length - strlen(" array"), " array") == 0) {
        name.words[length - strlen(" array")] = '\0';
        name.is_array = true;
    }
    return name;
}

static bool find_builtin(const char *name, Arena *arena, CatalogType *type) {
    TypeId id = type_find_by_name(name);
    if (id != TYPE_NONE) {
        *type = catalog_type_of(id);
        return true;
    }
    CatalogTypeList builtins = catalog_types_without_values(arena);
    FOR_EACH (builtin, builtins) {
        if (strcmp(builtin.name, name) == 0) {
            *type = builtin;
            return true;
        }
    }
    return false;
}

static bool find_in_schema(Directory *directory, const DirectorySchema *schema, const char *name,
                           Arena *arena, CatalogType *type) {
    const DirectoryRelation *relation = directory_find_relation(directory, schema, name);
    if (relation != NULL && relation->row_type != 0) {
        *type = catalog_type_of_row(relation);
        return true;
    }
    relation = name[0] == '_' ? directory_find_relation(directory, schema, name + 1) : NULL;
    if (relation != NULL && relation->row_type != 0) {
        *type = catalog_type_of_row_array(relation, arena);
        return true;
    }
    return schema->oid == OID_PG_CATALOG && find_builtin(name, arena, type);
}

static bool find_on_path(Directory *directory, const char *name, Arena *arena, CatalogType *type) {
    DirectorySchemaList path = directory_search_path(directory, true);
    FOR_EACH (schema, path) {
        if (find_in_schema(directory, schema, name, arena, type)) {
            return true;
        }
    }
    return false;
}

bool catalog_type_is_visible(Directory *directory, const CatalogType *type, Arena *scratch) {
    CatalogType found;
    return find_on_path(directory, type->name, scratch, &found) && found.oid == type->oid;
}

static MUST_USE bool find_named(Directory *directory, const TypeName *name, Arena *scratch, CatalogType *type,
                                Error *error) {
    QualifiedName parts;
    if (!directory_parse_name(name->words, scratch, &parts, error)) {
        FAIL(error, SQLSTATE_SYNTAX_ERROR, "invalid type name \"%s\"", name->words);
    }
    const DirectorySchema *schema;
    TRY(directory_resolve_schema(directory, parts, scratch, &schema, error));
    if (schema != NULL ? !find_in_schema(directory, schema, parts.name.text, scratch, type)
                       : !find_on_path(directory, parts.name.text, scratch, type)) {
        FAIL(error, SQLSTATE_UNDEFINED_OBJECT, "type \"%s%s\" does not exist",
             qualified_name_format(parts, scratch), name->is_array ? "[]" : "");
    }
    return true;
}

bool catalog_type_find(Directory *directory, const char *name, Arena *scratch, uint32_t *oid, Error *error) {
    TypeName read = read_type_name(name, scratch);
    TypeId spelled = type_find_by_words(read.words, read.modifier);
    CatalogType type;
    if (spelled != TYPE_NONE) {
        type = catalog_type_of(spelled);
    } else {
        TRY(find_named(directory, &read, scratch, &type, error));
    }
    *oid = read.is_array ? type.array : type.oid;
    if (*oid == 0) {
        FAIL(error, SQLSTATE_UNDEFINED_OBJECT, "type \"%s[]\" does not exist", type.name);
    }
    return true;
}

static bool write_name(Directory *directory, uint32_t oid, Arena *scratch, Buffer *output) {
    CatalogType type;
    TRY(catalog_type_get(directory, oid, scratch, &type));
    if (type.sql_name != NULL) {
        buffer_append_string(output, type.sql_name);
    } else if (type.element != 0) {
        write_name(directory, type.element, scratch, output);
        buffer_append_string(output, "[]");
    } else {
        bool is_visible = catalog_type_is_visible(directory, &type, scratch);
        directory_write_name(is_visible ? NULL : directory_get_schema(directory, type.schema), type.name,
                             output);
    }
    return true;
}

bool catalog_type_write_name(Directory *directory, uint32_t oid, Buffer *output) {
    TypeId id = type_find_by_oid(oid);
    if (id != TYPE_NONE) {
        buffer_append_string(output, type_info(id)->sql_name);
        return true;
    }
    Arena *scratch = arena_create();
    bool exists = write_name(directory, oid, scratch, output);
    arena_destroy(scratch);
    return exists;
}
