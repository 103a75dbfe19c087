"""Every pair of types meets in each construct that has to reconcile two. The result's type and value, or
the error, must be PostgreSQL's."""

import itertools

import psycopg
import pytest

from harness.endpoint import text_rows

COLUMNS = {
    "flag": "true",
    "small": "2::smallint",
    "whole": "2",
    "large": "16777217::bigint",
    "single": "16777216::real",
    "double": "0.1::float8",
    "scaled": "0.1::numeric(12,2)",
    "general": "2::numeric",
    "words": "'2 '::text",
    "varying": "'2 '::varchar(4)",
    "padded": "'2'::char(3)",
    "label": "'2'::name",
    "bytes": "'2'::bytea",
    "date": "date '2020-01-02'",
    "clock": "time '02:00'",
    "moment": "timestamp '2020-01-02 00:00'",
    "zoned": "timestamptz '2020-01-02 03:00+02'",
    "span": "interval '2 hours'",
    "id": "'00000000-0000-0000-0000-000000000002'::uuid",
    "object": "2::oid",
    "document": "'2'::json",
    "parsed": "'[2]'::jsonb",
    "wholes": "ARRAY[2]",
    "fractions": "ARRAY[2.0]::numeric(3,1)[]",
    "phrases": "ARRAY['2']",
    "varyings": "ARRAY['2']::varchar(2)[]",
}
OPERANDS = [*(f"t.{name}" for name in COLUMNS), "'2'", "NULL"]
FROM_ROW = f" FROM (SELECT {', '.join(f'{value} AS {name}' for name, value in COLUMNS.items())}) t"

CONSTRUCTS = {
    "comparison": "SELECT {0} = {1}, {0} < {1}, {0} IS DISTINCT FROM {1}" + FROM_ROW,
    "in_list": "SELECT {0} IN ({1}, {1}), (SELECT {0} IN ({1}, {1}))" + FROM_ROW,
    "nullif": "SELECT nullif({0}, {1})" + FROM_ROW,
    "coalesce": "SELECT coalesce({0}, {1}), greatest({0}, {1})" + FROM_ROW,
    "case": "SELECT CASE WHEN t.flag THEN {0} ELSE {1} END" + FROM_ROW,
    "union": "SELECT {0}" + FROM_ROW + " UNION ALL SELECT {1}" + FROM_ROW,
    "sum": "SELECT {0} + {1}" + FROM_ROW,
    "difference": "SELECT {0} - {1}" + FROM_ROW,
    "product": "SELECT {0} * {1}" + FROM_ROW,
    "quotient": "SELECT {0} / {1}" + FROM_ROW,
    "remainder": "SELECT {0} % {1}" + FROM_ROW,
    "concatenation": "SELECT {0} || {1}" + FROM_ROW,
    "like": "SELECT {0} LIKE {1}" + FROM_ROW,
    "array": "SELECT ARRAY[{0}, {1}]" + FROM_ROW,
    "any": "SELECT {0} = ANY (ARRAY[{1}]), {0} < ALL (ARRAY[{1}])" + FROM_ROW,
    "append": "SELECT array_append(ARRAY[{0}], {1})" + FROM_ROW,
    # Were the left untyped, PostgreSQL would also try its operators for ranges.
    "containment": "SELECT coalesce({0}) @> {1}" + FROM_ROW,
}


def outcome(connection, sql):
    try:
        rows = sorted(text_rows(connection.execute(sql).pgresult), key=str)
    except psycopg.Error as error:
        return error.sqlstate
    # A result's own description is of PostgreSQL's plan, where folding may have changed the modifiers.
    connection.pgconn.prepare(b"", sql.encode())
    described = connection.pgconn.describe_prepared(b"")
    return [(described.ftype(at), described.fmod(at)) for at in range(described.nfields)], rows


@pytest.mark.parametrize("construct", CONSTRUCTS)
def test_type_pairs(module_headgate, postgres_database, construct):
    differences = []
    pairs = itertools.product(OPERANDS, repeat=2)
    with module_headgate.connect() as ours, postgres_database.connect() as theirs:
        for pair in pairs:
            sql = CONSTRUCTS[construct].format(*pair)
            if (actual := outcome(ours, sql)) != (expected := outcome(theirs, sql)):
                differences.append(f"{pair}: {actual}, not {expected}")
    assert not differences, "\n".join(differences)
