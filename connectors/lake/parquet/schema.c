/* schema.c: builds the tree from the footer's elements, which come depth first. A list or a map takes several
 * of them, in ways that have changed over the years, and becomes one node. */
#include "connectors/lake/parquet/schema.h"

#include "base/arena_meter.h"
#include "base/utf8.h"
#include "connectors/lake/parquet/element.h"

enum {
    DEEPEST_ELEMENT = 255 /* so that a level fits a byte */
};

typedef struct TreeBuilder {
    Arena *arena;
    ParquetSchema *schema;
    const ParquetElement *next;
} TreeBuilder;

/* What the elements above a node add up to. */
typedef struct Ancestry {
    unsigned depth;
    uint8_t definition_level;
    uint8_t repetition_level;
} Ancestry;

static Ancestry descend(Ancestry above, const ParquetElement *element) {
    return (Ancestry){
        .depth = above.depth + 1,
        .definition_level = (uint8_t)(above.definition_level + (element->repetition != REPETITION_REQUIRED)),
        .repetition_level = (uint8_t)(above.repetition_level + (element->repetition == REPETITION_REPEATED)),
    };
}

static MUST_USE const ParquetElement *take_element(TreeBuilder *builder, Ancestry above, Error *error) {
    const ParquetElement *element = builder->next++;
    if (above.depth >= DEEPEST_ELEMENT) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "its schema is more than %d levels deep",
             DEEPEST_ELEMENT);
    }
    if (!utf8_is_text(element->name.data, element->name.length)) {
        FAIL_CORRUPT(error, "a column's name is not valid UTF-8");
    }
    if (element->repetition > REPETITION_REPEATED) {
        FAIL_CORRUPT(error, "column \"%.*s\" has an invalid type", (int)element->name.length,
                     element->name.data);
    }
    return element;
}

/* Nodes. */

static Shape *begin_node(TreeBuilder *builder, const ParquetElement *element, Ancestry levels,
                         ParquetColumn *node) {
    Shape *shape = NEW(builder->arena, Shape);
    *shape = (Shape){.kind = SHAPE_VOID,
                     .name = arena_copy_text(builder->arena, element->name.data, element->name.length),
                     .type = type_plain(TYPE_TEXT),
                     .has_id = element->has_id,
                     .id = element->id};
    *node = (ParquetColumn){.name = shape->name,
                            .type = shape->type,
                            .shape = shape,
                            .leaf = builder->schema->leaf_count,
                            .definition_level = levels.definition_level,
                            .repetition_level = levels.repetition_level};
    builder->schema->memory_bytes += sizeof *shape + sizeof *node + 2 * sizeof(void *) + element->name.length;
    return shape;
}

static MUST_USE bool finish_scalar(TreeBuilder *builder, const ParquetElement *element, Shape *shape,
                                   ParquetColumn *node, Error *error) {
    if (!parquet_describe_scalar(element, builder->arena, node)) {
        FAIL_CORRUPT(error, "column \"%s\" has an invalid type", node->name);
    }
    node->leaf_count = 1;
    builder->schema->leaves[builder->schema->leaf_count++] = node;
    shape->kind = node->meaning == MEANING_NULL ? SHAPE_VOID : SHAPE_SCALAR;
    shape->type = node->type;
    shape->unreadable_type = node->unreadable_type;
    return true;
}

static ShapeList shapes_of(const ParquetColumn *nodes, size_t count, Arena *arena) {
    ShapeList shapes = {.items = NEW_RAW_ARRAY(arena, const Shape *, count), .count = count};
    for (size_t at = 0; at < count; at++) {
        shapes.items[at] = nodes[at].shape;
    }
    return shapes;
}

/* One without leaves stores nothing, not even whether it is null, so it stays void. */
static void finish_container(TreeBuilder *builder, ShapeKind kind, const ParquetColumn *fields, size_t count,
                             Shape *shape, ParquetColumn *node) {
    node->leaf_count = builder->schema->leaf_count - node->leaf;
    if (node->leaf_count == 0) {
        return;
    }
    shape->kind = kind;
    shape->children = shapes_of(fields, count, builder->arena);
    shape->type = shape_container_type(kind, shape->children);
    node->type = shape->type;
    node->fields = fields;
    node->meaning = MEANING_CONTAINER;
}

static bool build_field(TreeBuilder *builder, Ancestry above, ParquetColumn *node, Error *error);
static bool build_value(TreeBuilder *builder, const ParquetElement *element, Ancestry levels,
                        ParquetColumn *node, Error *error);

static MUST_USE bool build_fields(TreeBuilder *builder, const ParquetElement *group, Ancestry levels,
                                  ParquetColumn *fields, Error *error) {
    for (int32_t at = 0; at < group->child_count; at++) {
        TRY(build_field(builder, levels, &fields[at], error));
    }
    return true;
}

/* Lists and maps. Each has been checked to have one child, which is repeated. */

static bool is_named(const ParquetElement *element, ThriftBytes start, const char *end) {
    return element->name.length == start.length + strlen(end) &&
           memcmp(element->name.data, start.data, start.length) == 0 &&
           memcmp(element->name.data + start.length, end, strlen(end)) == 0;
}

/* As older writers had it. Today the repeated group only wraps the element. */
static bool is_own_element(const ParquetElement *list, const ParquetElement *repeated) {
    return repeated->child_count != 1 || repeated[1].repetition == REPETITION_REPEATED ||
           is_named(repeated, (ThriftBytes){"", 0}, "array") || is_named(repeated, list->name, "_tuple");
}

static MUST_USE bool build_list(TreeBuilder *builder, const ParquetElement *list, Ancestry levels,
                                Shape *shape, ParquetColumn *node, Error *error) {
    const ParquetElement *repeated = take_element(builder, levels, error);
    TRY(repeated);
    ParquetColumn *element = NEW(builder->arena, ParquetColumn);
    Ancestry inner = descend(levels, repeated);
    TRY(is_own_element(list, repeated) ? build_value(builder, repeated, inner, element, error)
                                       : build_field(builder, inner, element, error));
    finish_container(builder, SHAPE_LIST, element, 1, shape, node);
    return true;
}

static MUST_USE bool build_map(TreeBuilder *builder, Ancestry levels, Shape *shape, ParquetColumn *node,
                               Error *error) {
    const ParquetElement *pair = take_element(builder, levels, error);
    TRY(pair);
    ParquetColumn *fields = NEW_ARRAY(builder->arena, ParquetColumn, 2);
    Ancestry inner = descend(levels, pair);
    TRY(build_fields(builder, pair, inner, fields, error));
    if (pair->child_count == 1) {
        begin_node(builder, &(ParquetElement){.name = {"value", strlen("value")}}, inner, &fields[1]);
    }
    finish_container(builder, SHAPE_MAP, fields, 2, shape, node);
    return true;
}

/* An annotation that does not suit the children leaves a struct, which shows all that is stored. */
static ShapeKind kind_of_group(const ParquetElement *group) {
    const ParquetElement *child = group + 1;
    Logical logical = group->annotation.logical;
    if (group->child_count != 1 || child->repetition != REPETITION_REPEATED) {
        return SHAPE_STRUCT;
    }
    if (logical == LOGICAL_MAP && (child->child_count == 1 || child->child_count == 2)) {
        return SHAPE_MAP;
    }
    return logical == LOGICAL_LIST || logical == LOGICAL_MAP ? SHAPE_LIST : SHAPE_STRUCT;
}

static void hide_variant_fields(Arena *arena, Shape *shape, ParquetColumn *node) {
    ParquetColumn *stored = arena_copy(arena, node, sizeof *node);
    stored->shape = arena_copy(arena, shape, sizeof *shape);
    shape->children = (ShapeList){0};
    node->fields = stored;
    node->meaning = MEANING_VARIANT;
}

/* What one occurrence of the element holds. `levels` already count it. */
static bool build_value(TreeBuilder *builder, const ParquetElement *element, Ancestry levels,
                        ParquetColumn *node, Error *error) {
    Shape *shape = begin_node(builder, element, levels, node);
    if (element->physical != PARQUET_ABSENT) {
        return finish_scalar(builder, element, shape, node, error);
    }
    ShapeKind kind = kind_of_group(element);
    if (kind != SHAPE_STRUCT) {
        return kind == SHAPE_LIST ? build_list(builder, element, levels, shape, node, error)
                                  : build_map(builder, levels, shape, node, error);
    }
    ParquetColumn *fields = NEW_ARRAY(builder->arena, ParquetColumn, (size_t)element->child_count);
    TRY(build_fields(builder, element, levels, fields, error));
    finish_container(builder, SHAPE_STRUCT, fields, (size_t)element->child_count, shape, node);
    if (element->annotation.logical == LOGICAL_VARIANT && shape->kind == SHAPE_STRUCT) {
        hide_variant_fields(builder->arena, shape, node);
    }
    return true;
}

/* A field that is itself repeated is a list that is never null. */
static bool build_field(TreeBuilder *builder, Ancestry above, ParquetColumn *node, Error *error) {
    const ParquetElement *element = take_element(builder, above, error);
    TRY(element);
    if (element->repetition != REPETITION_REPEATED) {
        return build_value(builder, element, descend(above, element), node, error);
    }
    Shape *shape = begin_node(builder, element, above, node);
    ParquetColumn *item = NEW(builder->arena, ParquetColumn);
    TRY(build_value(builder, element, descend(above, element), item, error));
    finish_container(builder, SHAPE_LIST, item, 1, shape, node);
    return true;
}

/* Fails unless they make exactly one tree. Returns its root. */
static const ParquetElement *read_elements(Thrift *thrift, ThriftType type, Arena *scratch, size_t *count) {
    ARRAY(ParquetElement) elements = {0};
    ThriftList list = thrift_list(thrift, type);
    size_t awaited = 1;
    while (elements.count < list.count && awaited > 0 && !thrift->failed && !arena_is_overdrawn(scratch)) {
        ParquetElement element = parquet_read_element(thrift, list.type);
        ARRAY_PUSH(scratch, &elements, element);
        awaited += (size_t)element.child_count - 1;
    }
    if (awaited > 0 || elements.count < list.count) {
        thrift_fail(thrift);
    }
    *count = elements.count;
    return elements.items;
}

bool parquet_read_schema(Thrift *thrift, ThriftType type, Arena *arena, Arena *scratch, ParquetSchema *schema,
                         Error *error) {
    size_t element_count = 0;
    const ParquetElement *root = read_elements(thrift, type, scratch, &element_count);
    if (thrift->failed) {
        return true;
    }
    TRY(arena_check_room(arena, element_count * (sizeof(ParquetColumn) + sizeof(Shape)), error));
    schema->leaves = NEW_RAW_ARRAY(arena, const ParquetColumn *, element_count);
    schema->columns.count = (size_t)root->child_count;
    schema->columns.items = NEW_RAW_ARRAY(arena, ParquetColumn, schema->columns.count);
    TreeBuilder builder = {.arena = arena, .schema = schema, .next = root + 1};
    TRY(build_fields(&builder, root, (Ancestry){0}, schema->columns.items, error));
    Shape shape = {.kind = SHAPE_STRUCT,
                   .name = "",
                   .type = type_plain(TYPE_JSONB),
                   .children = shapes_of(schema->columns.items, schema->columns.count, arena)};
    schema->shape = arena_copy(arena, &shape, sizeof shape);
    return true;
}

void parquet_mark_julian(ParquetSchema *schema, bool for_days, bool for_int96) {
    for (size_t at = 0; at < schema->leaf_count; at++) {
        ParquetColumn *leaf = (ParquetColumn *)schema->leaves[at];
        bool has_days = leaf->meaning == MEANING_DATE || leaf->meaning == MEANING_TIMESTAMP;
        leaf->is_julian = has_days ? for_days : leaf->meaning == MEANING_INT96 && for_int96;
    }
}
