#include "planner/parse/convert.h"

static MUST_USE const SyntaxQuery *convert_select_node(Converter *converter, const PgQuery__SelectStmt *node,
                                                       Error *error);
static MUST_USE const SyntaxFrom *convert_from(Converter *converter, const PgQuery__Node *node, Error *error);

/* Where a list can hold "nothing", it holds a node of no kind. */
static bool is_empty_node(const PgQuery__Node *node) {
    return node->node_case == PG_QUERY__NODE__NODE__NOT_SET;
}

static SyntaxAlias convert_alias_parts(Converter *converter, const char *name, NodeList columns) {
    SyntaxAlias alias = {.name = convert_text(converter, name)};
    FOR_EACH (column, columns) {
        ARRAY_PUSH(converter->arena, &alias.columns, convert_text(converter, column->string->sval));
    }
    return alias;
}

static SyntaxFrom *new_from(Converter *converter, SyntaxFromKind kind, const PgQuery__Alias *alias) {
    SyntaxFrom *from = NEW(converter->arena, SyntaxFrom);
    from->kind = kind;
    if (alias != NULL) {
        from->alias = convert_alias_parts(converter, alias->aliasname, NODES(alias, colnames));
    }
    return from;
}

static MUST_USE const SyntaxFrom *convert_table(Converter *converter, const PgQuery__RangeVar *node,
                                                Error *error) {
    if (!node->inh) {
        REFUSE(converter, "ONLY", node->location, error);
    }
    SyntaxFrom *from = new_from(converter, SYNTAX_FROM_TABLE, node->alias);
    from->position = convert_position(converter, node->location);
    QualifiedName *table = &from->table;
    size_t part = 0;
    table->catalog = convert_name(converter, node->catalogname, node->location, part);
    part += table->catalog.text != NULL;
    table->schema = convert_name(converter, node->schemaname, node->location, part);
    part += table->schema.text != NULL;
    table->name = convert_name(converter, node->relname, node->location, part);
    return from;
}

static MUST_USE const SyntaxFrom *convert_derived_table(Converter *converter,
                                                        const PgQuery__RangeSubselect *node, Error *error) {
    SyntaxFrom *from = new_from(converter, SYNTAX_FROM_SUBQUERY, node->alias);
    from->is_lateral = node->lateral;
    TRY(from->subquery = convert_query(converter, node->subquery, error));
    return from;
}

static MUST_USE const SyntaxFrom *convert_table_function(Converter *converter,
                                                         const PgQuery__RangeFunction *node, Error *error) {
    if (node->is_rowsfrom) {
        REFUSE(converter, "ROWS FROM", convert_locate_word(converter, "rows"), error);
    }
    if (node->ordinality) {
        REFUSE(converter, "WITH ORDINALITY", convert_locate_word(converter, "ordinality"), error);
    }
    if (node->n_coldeflist > 0) {
        REFUSE(converter, "a column definition list", node->coldeflist[0]->column_def->location, error);
    }
    SyntaxFrom *from = new_from(converter, SYNTAX_FROM_FUNCTION, node->alias);
    from->is_lateral = node->lateral;
    TRY(from->function = convert_expression(converter, node->functions[0]->list->items[0], error));
    from->position = from->function->position;
    return from;
}

static MUST_USE const SyntaxFrom *convert_join(Converter *converter, const PgQuery__JoinExpr *node,
                                               Error *error) {
    static const SyntaxJoinKind kinds[] = {
        [PG_QUERY__JOIN_TYPE__JOIN_INNER] = SYNTAX_JOIN_INNER,
        [PG_QUERY__JOIN_TYPE__JOIN_LEFT] = SYNTAX_JOIN_LEFT,
        [PG_QUERY__JOIN_TYPE__JOIN_FULL] = SYNTAX_JOIN_FULL,
        [PG_QUERY__JOIN_TYPE__JOIN_RIGHT] = SYNTAX_JOIN_RIGHT,
    };
    SyntaxFrom *from = new_from(converter, SYNTAX_FROM_JOIN, node->alias);
    SyntaxJoin *join = &from->join;
    join->kind = kinds[node->jointype];
    join->is_natural = node->is_natural;
    TRY(join->left = convert_from(converter, node->larg, error));
    TRY(join->right = convert_from(converter, node->rarg, error));
    TRY(convert_optional(converter, node->quals, &join->condition, error));
    FOR_EACH (column, NODES(node, using_clause)) {
        ARRAY_PUSH(converter->arena, &join->using_columns,
                   convert_name(converter, column->string->sval, NO_LOCATION, 0));
    }
    if (node->join_using_alias != NULL) {
        join->using_alias = convert_text(converter, node->join_using_alias->aliasname);
    }
    return from;
}

static const SyntaxFrom *convert_from(Converter *converter, const PgQuery__Node *node, Error *error) {
    switch (node->node_case) {
    case PG_QUERY__NODE__NODE_RANGE_VAR:
        return convert_table(converter, node->range_var, error);
    case PG_QUERY__NODE__NODE_RANGE_SUBSELECT:
        return convert_derived_table(converter, node->range_subselect, error);
    case PG_QUERY__NODE__NODE_RANGE_FUNCTION:
        return convert_table_function(converter, node->range_function, error);
    case PG_QUERY__NODE__NODE_JOIN_EXPR:
        return convert_join(converter, node->join_expr, error);
    default:
        convert_refuse_node(converter, node, error);
        return NULL;
    }
}

/* GROUP BY (a, b) means GROUP BY a, b, unless the word ROW is written. */
static MUST_USE bool convert_group_by(Converter *converter, NodeList keys, SyntaxList *list, Error *error) {
    FOR_EACH (key, keys) {
        if (key->node_case == PG_QUERY__NODE__NODE_ROW_EXPR &&
            key->row_expr->row_format == PG_QUERY__COERCION_FORM__COERCE_IMPLICIT_CAST) {
            TRY(convert_group_by(converter, NODES(key->row_expr, args), list, error));
        } else {
            TRY(convert_expressions(converter, (NodeList){&key, 1}, list, error));
        }
    }
    return true;
}

static MUST_USE bool convert_select(Converter *converter, const PgQuery__SelectStmt *node,
                                    SyntaxSelect *select, Error *error) {
    select->is_distinct = node->n_distinct_clause > 0 && is_empty_node(node->distinct_clause[0]);
    if (!select->is_distinct) {
        TRY(convert_expressions(converter, NODES(node, distinct_clause), &select->distinct_on, error));
    }
    FOR_EACH (item, NODES(node, target_list)) {
        SyntaxTarget target = {
            .expression = convert_expression(converter, item->res_target->val, error),
            .alias = convert_text(converter, item->res_target->name),
            .position = convert_position(converter, item->res_target->location),
        };
        TRY(target.expression);
        ARRAY_PUSH(converter->arena, &select->targets, target);
    }
    FOR_EACH (item, NODES(node, from_clause)) {
        const SyntaxFrom *from = convert_from(converter, item, error);
        TRY(from);
        ARRAY_PUSH(converter->arena, &select->from, from);
    }
    /* GROUP BY DISTINCT needs no place in the tree: it only removes repeated grouping sets. */
    return convert_optional(converter, node->where_clause, &select->where, error) &&
           convert_group_by(converter, NODES(node, group_clause), &select->group_by, error) &&
           convert_optional(converter, node->having_clause, &select->having, error);
}

static MUST_USE bool convert_values(Converter *converter, NodeList rows, SyntaxQuery *query, Error *error) {
    query->kind = SYNTAX_QUERY_VALUES;
    FOR_EACH (row, rows) {
        SyntaxList values = {0};
        TRY(convert_expressions(converter, NODES(row->list, items), &values, error));
        ARRAY_PUSH(converter->arena, &query->rows, values);
    }
    return true;
}

static MUST_USE bool convert_set_operation(Converter *converter, const PgQuery__SelectStmt *node,
                                           SyntaxQuery *query, Error *error) {
    static const SyntaxQueryKind kinds[] = {
        [PG_QUERY__SET_OPERATION__SETOP_UNION] = SYNTAX_QUERY_UNION,
        [PG_QUERY__SET_OPERATION__SETOP_INTERSECT] = SYNTAX_QUERY_INTERSECT,
        [PG_QUERY__SET_OPERATION__SETOP_EXCEPT] = SYNTAX_QUERY_EXCEPT,
    };
    query->kind = kinds[node->op];
    query->set.is_all = node->all;
    TRY(query->set.left = convert_select_node(converter, node->larg, error));
    TRY(query->set.right = convert_select_node(converter, node->rarg, error));
    return true;
}

static MUST_USE bool convert_with(Converter *converter, const PgQuery__WithClause *node, SyntaxQuery *query,
                                  Error *error) {
    static const SyntaxMaterialization materializations[] = {
        [PG_QUERY__CTEMATERIALIZE__CTEMaterializeDefault] = SYNTAX_MATERIALIZE_DEFAULT,
        [PG_QUERY__CTEMATERIALIZE__CTEMaterializeAlways] = SYNTAX_MATERIALIZE_ALWAYS,
        [PG_QUERY__CTEMATERIALIZE__CTEMaterializeNever] = SYNTAX_MATERIALIZE_NEVER,
    };
    if (node->recursive) {
        REFUSE(converter, "WITH RECURSIVE", node->location, error);
    }
    FOR_EACH (item, NODES(node, ctes)) {
        const PgQuery__CommonTableExpr *entry = item->common_table_expr;
        if (entry->search_clause != NULL || entry->cycle_clause != NULL) {
            REFUSE(converter, "SEARCH or CYCLE", entry->location, error);
        }
        SyntaxCommonTable table = {
            .alias = convert_alias_parts(converter, entry->ctename, NODES(entry, aliascolnames)),
            .query = convert_query(converter, entry->ctequery, error),
            .materialization = materializations[entry->ctematerialized],
            .position = convert_position(converter, entry->location),
        };
        TRY(table.query);
        ARRAY_PUSH(converter->arena, &query->with, table);
    }
    return true;
}

static MUST_USE bool convert_order(Converter *converter, const PgQuery__SortBy *node, SyntaxOrder *order,
                                   Error *error) {
    order->is_descending = node->sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC;
    if (node->sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_USING) {
        const char *name = node->use_op[0]->string->sval;
        order->is_descending = strcmp(name, ">") == 0;
        if (!order->is_descending && strcmp(name, "<") != 0) {
            REFUSE(converter, "ORDER BY USING an operator other than < or >", node->location, error);
        }
    }
    order->nulls_first = node->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT
                             ? order->is_descending
                             : node->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST;
    return convert_optional(converter, node->node, &order->expression, error);
}

static MUST_USE bool check_clauses(Converter *converter, const PgQuery__SelectStmt *node, Error *error) {
    if (node->into_clause != NULL) {
        REFUSE(converter, "SELECT INTO", node->into_clause->rel->location, error);
    }
    if (node->n_window_clause > 0) {
        REFUSE(converter, "WINDOW", convert_locate_word(converter, "window"), error);
    }
    if (node->n_locking_clause > 0) {
        REFUSE(converter, "FOR UPDATE or FOR SHARE", convert_locate_word(converter, "for"), error);
    }
    if (node->limit_option == PG_QUERY__LIMIT_OPTION__LIMIT_OPTION_WITH_TIES) {
        REFUSE(converter, "FETCH ... WITH TIES", convert_locate_word(converter, "ties"), error);
    }
    return true;
}

static const SyntaxQuery *convert_select_node(Converter *converter, const PgQuery__SelectStmt *node,
                                              Error *error) {
    TRY(check_clauses(converter, node, error));
    SyntaxQuery *query = NEW(converter->arena, SyntaxQuery);
    if (node->with_clause != NULL) {
        TRY(convert_with(converter, node->with_clause, query, error));
    }

    if (node->op != PG_QUERY__SET_OPERATION__SETOP_NONE) {
        TRY(convert_set_operation(converter, node, query, error));
    } else if (node->n_values_lists > 0) {
        TRY(convert_values(converter, NODES(node, values_lists), query, error));
    } else {
        query->kind = SYNTAX_QUERY_SELECT;
        TRY(convert_select(converter, node, &query->select, error));
    }

    FOR_EACH (item, NODES(node, sort_clause)) {
        SyntaxOrder order = {0};
        TRY(convert_order(converter, item->sort_by, &order, error));
        ARRAY_PUSH(converter->arena, &query->order_by, order);
    }
    TRY(convert_optional(converter, node->limit_count, &query->limit, error));
    TRY(convert_optional(converter, node->limit_offset, &query->offset, error));
    return query;
}

const SyntaxQuery *convert_query(Converter *converter, const PgQuery__Node *node, Error *error) {
    if (node->node_case != PG_QUERY__NODE__NODE_SELECT_STMT) {
        convert_refuse_node(converter, node, error);
        return NULL;
    }
    return convert_select_node(converter, node->select_stmt, error);
}
