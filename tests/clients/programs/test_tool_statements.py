"""Statements in the shapes that BI tools send. The tools themselves are not run."""

import pytest
from twins import HERE

FIRST_GENERATED_OID = 10000
PUBLIC_SCHEMA_OID = 2200  # in each of PostgreSQL's databases, but a session of Headgate's sees several
OID_TYPE = 26
ANYARRAY_TYPE = 2277

# Columns of whole catalog rows whose names and types are compared, but not their values.
UNCOMPARED = {
    # They describe PostgreSQL's own storage.
    *("relpages", "reltuples", "relallvisible", "relfrozenxid", "relminmxid", "relfilenode", "reltoastrelid"),
    *("datfrozenxid", "datminmxid", "attoptions"),
    # A foreign table has no row type.
    "reltype",
    # Headgate does not know a source's sizes.
    *("total_size", "heap_size"),
    # They name functions and operators inside PostgreSQL.
    *("typanalyze", "typsubscript", "indclass", "conpfeqop", "conppeqop", "conffeqop"),
    # Headgate describes its settings in its own words.
    *("category", "short_desc"),
    # PostgreSQL keeps these in an internal form, which only pg_get_expr reads.
    *("conbin", "indexprs", "indpred", "proargdefaults"),
}


def statements(tool):
    return (HERE / "statements" / f"{tool}.sql").read_text().split(";\n")[:-1]


def type_name(column):
    """Headgate gives a column of type anyarray as text[]."""
    return "text[]" if column.type_code == ANYARRAY_TYPE else column.type_display


def shown(column, value, binary):
    if column.name in UNCOMPARED:
        return "*"
    if value is not None and column.type_code == OID_TYPE:
        oid = int.from_bytes(value) if binary else int(value)
        return oid if oid < FIRST_GENERATED_OID and oid != PUBLIC_SCHEMA_OID else "an OID"
    return value


def run(endpoint, tool, binary=False):
    with endpoint.connect() as connection:
        for statement in statements(tool):
            cursor = connection.execute(statement, binary=binary, prepare=True)
            result, columns = cursor.pgresult, cursor.description or []
            yield statement, cursor.statusmessage
            yield from ((column.name, type_name(column)) for column in columns)
            for row in range(result.ntuples):
                cells = ((column, result.get_value(row, at)) for at, column in enumerate(columns))
                yield [(column.name, shown(column, value, binary)) for column, value in cells]


@pytest.mark.parametrize("tool", ["dbeaver", "metabase", "grafana"])
def test_tool(each, tool):
    each.compare(run, tool)


def test_power_bi_in_binary(each):
    each.compare(run, "power_bi", True)


def test_dbt(main):
    main.compare(run, "dbt")
