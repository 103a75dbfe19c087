/* coerce.h: giving an expression the type that its context needs. A quoted literal, a NULL or an
 * undeclared parameter has TYPE_UNKNOWN until then, and takes on whatever type is first asked of it.
 * `construct` arguments name the context for messages: "WHERE", "CASE". */
#pragma once

#include "planner/bind/binder.h"

static inline TypeId located_type(Located value) {
    return value.expression->type.id;
}

static inline const char *type_sql_name(TypeId id) {
    return type_info(id)->sql_name;
}

bool coerce_is_possible(TypeId from, TypeId to, CastContext context);
/* Whether it is possible implicitly, or as an assignment between two kinds of number, of string and so on. */
bool coerce_keeps_kind(TypeId from, TypeId to);
/* The conversion must be possible. A value that has the type already keeps its modifier. */
MUST_USE const Expression *coerce_to(Binder *binder, Located value, TypeId type, Error *error);
MUST_USE bool coerce_check_cast(TypeId from, TypeId to, int position, Error *error);
/* As a cast does: the result also has the type's modifier. */
MUST_USE const Expression *coerce_explicitly(Binder *binder, Located value, Type type, Error *error);
/* As an assignment does, for the argument of a construct that takes one type only. */
MUST_USE const Expression *coerce_argument(Binder *binder, Located value, TypeId type, const char *construct,
                                           Error *error);
/* For a context that asks for no type: what has none becomes text. */
MUST_USE const Expression *coerce_to_known(Binder *binder, Located value, Error *error);
/* For a context that takes an array: int2vector and oidvector become one, and the rest stay as they are. */
const Expression *coerce_to_array(Binder *binder, const Expression *value);
/* For a context that takes any type. It tells a parameter nothing, so that stays untyped. */
MUST_USE const Expression *coerce_to_any(Binder *binder, Located value, Error *error);

/* The type to which the branches of a CASE, a UNION and the like are converted. Earlier values win
 * ties. Fails if they are of different categories. */
MUST_USE TypeId coerce_choose_common(LocatedList values, const char *construct, Error *error);
/* One step of that choice, which starts from TYPE_UNKNOWN. TYPE_NONE if the categories differ. */
TypeId coerce_widen(TypeId common, TypeId next);
MUST_USE bool coerce_check_common(Located value, TypeId common, const char *construct, Error *error);
/* Chooses that type and converts the values, in place. `type` is what holds for all of them. */
MUST_USE bool coerce_to_common(Binder *binder, LocatedList values, const char *construct, Type *type,
                               Error *error);

/* Gathers what is true of the types of several expressions of one TypeId. Zeroed, it has seen none. */
typedef struct TypeMerger {
    Type type;
    bool has_seen_value; /* other than a null constant, which has no scale or shape to disagree with */
} TypeMerger;

void type_merger_add(TypeMerger *merger, const Expression *expression);

/* These fail for json and what holds it, which cannot be compared. `what` is "an equality operator". */
MUST_USE bool coerce_require_operator(Type type, int position, const char *what, Error *error);
MUST_USE bool coerce_require_equality(Located value, Error *error);
MUST_USE bool coerce_require_order(Located value, Error *error);

/* Once the whole statement is bound: fails if a parameter, or one use of it, still has no type. */
MUST_USE bool coerce_check_parameters(const Binder *binder, Error *error);
