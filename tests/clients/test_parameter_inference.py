"""The types inferred for parameters, by which asyncpg and pgx encode their values, against PostgreSQL."""

from pathlib import Path

import psycopg
import pytest

from differential.typed.kinds import words

TYPES = words("""
    boolean smallint integer bigint real float8 numeric(10,2) text varchar(10) char(3) name "char" bytea uuid
    date time timestamp timestamptz interval oid regclass json jsonb integer[] text[] varchar[]
""")

STATEMENTS, EXPRESSIONS = (
    part.splitlines()[1:]
    for part in Path(__file__).with_name("parameter_types.sql").read_text().split("\n\n")
)


def describe(connection, sql):
    """The types of the parameters and of the columns, or the code of the error."""
    parsed = connection.pgconn.prepare(b"", sql.encode())
    if sqlstate := parsed.error_field(psycopg.pq.DiagnosticField.SQLSTATE):
        return sqlstate
    result = connection.pgconn.describe_prepared(b"")
    parameters = [result.param_type(at) for at in range(result.nparams)]
    return parameters, [(result.ftype(at), result.fmod(at)) for at in range(result.nfields)]


def check(headgate, postgres, statements):
    with headgate.connect() as ours, postgres.maintenance.connect() as theirs:
        actual = {sql: describe(ours, sql) for sql in statements}
        assert actual == {sql: describe(theirs, sql) for sql in statements}


def test_statements(module_headgate, postgres):
    check(module_headgate, postgres, STATEMENTS)


@pytest.mark.parametrize("type_name", TYPES)
def test_beside_a_column(module_headgate, postgres, type_name):
    table = f"(SELECT NULL::{type_name} AS c, 1 AS i) AS t"
    check(module_headgate, postgres, [f"SELECT {form.format(c='c')} FROM {table}" for form in EXPRESSIONS])
