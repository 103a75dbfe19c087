#include "planner/bind/polymorphic.h"

#include "engine/types/oid_vector.h"
#include "planner/bind/coerce.h"

/* Each is TYPE_UNKNOWN while no argument has told. */
typedef struct Meaning {
    TypeId element;
    TypeId compatible;
} Meaning;

static bool is_compatible_kind(TypeId declared) {
    return declared == TYPE_ANYCOMPATIBLE || declared == TYPE_ANYCOMPATIBLEARRAY;
}

static bool is_array_kind(TypeId declared) {
    return declared == TYPE_ANYARRAY || declared == TYPE_ANYCOMPATIBLEARRAY;
}

/* What one argument says the element type is: TYPE_UNKNOWN if nothing, TYPE_NONE if it cannot fit. */
static TypeId element_told_by(TypeId declared, Located argument, TypeId assumed) {
    TypeId given = located_type(argument) == TYPE_UNKNOWN ? assumed : located_type(argument);
    if (given == TYPE_UNKNOWN || !type_is_polymorphic(declared)) {
        return TYPE_UNKNOWN;
    }
    if (declared == TYPE_ANYNONARRAY && type_is_array(oid_vector_as_array(given))) {
        return TYPE_NONE;
    }
    return is_array_kind(declared) ? type_element_id(oid_vector_as_array(given)) : given;
}

static bool find_meaning(const TypeId *declared, LocatedList arguments, TypeId assumed, Meaning *meaning) {
    *meaning = (Meaning){.element = TYPE_UNKNOWN, .compatible = TYPE_UNKNOWN};
    for (size_t at = 0; at < arguments.count; at++) {
        TypeId told = element_told_by(declared[at], arguments.items[at], assumed);
        TRY(told);
        if (is_compatible_kind(declared[at])) {
            TRY(meaning->compatible = coerce_widen(meaning->compatible, told));
        } else if (told != TYPE_UNKNOWN) {
            TRY(meaning->element == TYPE_UNKNOWN || meaning->element == told);
            meaning->element = told;
        }
    }
    for (size_t at = 0; at < arguments.count; at++) {
        TypeId told = element_told_by(declared[at], arguments.items[at], assumed);
        TRY(!is_compatible_kind(declared[at]) ||
            coerce_is_possible(told, meaning->compatible, CAST_IMPLICIT));
    }
    return true;
}

bool polymorphic_is_consistent(const TypeId *declared, LocatedList arguments, TypeId assumed) {
    return find_meaning(declared, arguments, assumed, &(Meaning){0});
}

TypeId polymorphic_array_of(TypeId element, Error *error) {
    if (!type_has_array(element)) {
        FAIL(error, SQLSTATE_UNDEFINED_OBJECT, "could not find array type for data type %s",
             type_sql_name(element));
    }
    return ARRAY_OF(element);
}

static TypeId resolve_one(TypeId declared, Meaning meaning, Error *error) {
    TypeId element = is_compatible_kind(declared) ? meaning.compatible : meaning.element;
    if (element == TYPE_UNKNOWN && !is_compatible_kind(declared)) {
        FAIL(error, SQLSTATE_DATATYPE_MISMATCH,
             "could not determine polymorphic type because input has type unknown");
    }
    element = element == TYPE_UNKNOWN ? TYPE_TEXT : element;
    return is_array_kind(declared) ? polymorphic_array_of(element, error) : element;
}

const TypeId *polymorphic_resolve(Arena *arena, const TypeId *declared, LocatedList arguments, Error *error) {
    Meaning meaning;
    find_meaning(declared, arguments, TYPE_UNKNOWN, &meaning);
    TypeId *types = NEW_ARRAY(arena, TypeId, arguments.count);
    for (size_t at = 0; at < arguments.count; at++) {
        TRY(types[at] =
                type_is_polymorphic(declared[at]) ? resolve_one(declared[at], meaning, error) : declared[at]);
    }
    return types;
}
