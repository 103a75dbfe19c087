/* sight.h: how much of what the Directory holds its user may see. What is hidden altogether never enters
 * the Directory; these are about the parts of what did. Any thread may call them. */
#pragma once

#include "catalog/authorize.h"
#include "connectors/system/directory.h"

const Holder *sight_holder(const Directory *directory);
Standing sight_standing(const Directory *directory, Securable securable);
bool sight_shows_object(const Directory *directory, const Object *object);

/* These have no object for what is the system's or temporary. An index stands for its table. */
Securable sight_schema_securable(const DirectorySchema *schema);
Securable sight_relation_securable(const DirectoryRelation *relation);

bool sight_shows_column(const Directory *directory, const DirectoryRelation *relation, const char *column);
/* Takes the place of a column that is hidden, which is then left out as one of an unreadable type is. */
extern const ListedColumn sight_hidden_column;
/* False for a foreign key unless both of its ends can be seen. */
bool sight_shows_key(Directory *directory, const ListedKey *key);
/* Its size and how many rows it has, which are for those who may read all of it. */
bool sight_shows_size(const Directory *directory, const DirectoryRelation *relation);
/* NULL unless it is a view whose query may be seen. */
const char *sight_view_text(const Directory *directory, const DirectoryRelation *relation);
/* NULL if it has none. */
const Object *sight_find_row_filter(const Directory *directory, const DirectoryRelation *relation,
                                    Arena *scratch);

/* A source's schema with only what the user may see, or NULL if that is nothing. `outer` is their standing on
 * the catalog. */
const ListedSchema *sight_restrict_schema(const Directory *directory, const Object *catalog, Standing outer,
                                          const ListedSchema *schema, Arena *arena);
