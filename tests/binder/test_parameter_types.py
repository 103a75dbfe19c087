"""Parameters get the types that PostgreSQL infers for them, or fail as they do there."""

import psycopg
import pytest

UNDECLARED, SMALLINT = 0, 21


def describe(connection, sql, declared):
    prepared = connection.prepare(b"", sql.encode(), declared)
    if prepared.status == psycopg.pq.ExecStatus.FATAL_ERROR:
        fields = psycopg.pq.DiagnosticField
        return [prepared.error_field(field) for field in (fields.SQLSTATE, fields.MESSAGE_PRIMARY)]
    described = connection.describe_prepared(b"")
    parameters = [described.param_type(at) for at in range(described.nparams)]
    return parameters, [(described.ftype(at), described.fmod(at)) for at in range(described.nfields)]


FROM_ROW = (
    " FROM (VALUES (1, 1.5, 'a'::varchar(3), 'a'::char(3), current_date, 1::real))"
    " AS t (whole, fraction, word, padded, day, approximate)"
)
STATEMENTS = [
    "SELECT $1",
    "SELECT $1::varchar(3), $2 + 1, $3 || 'a', 1 || $4, NOT $5, length($6), round($7), $8 = $9",
    "SELECT whole = $1, fraction > $2, word = $3, padded = $4, day < $5, approximate * $6" + FROM_ROW,
    "SELECT whole IN ($1, $2), word IN ($3, $4), $5 IN (1, 2.5), day BETWEEN $6 AND $7" + FROM_ROW,
    "SELECT word LIKE $1, coalesce($2, word), nullif(whole, $3), day - $4, $5 IN (SELECT 1.5)" + FROM_ROW,
    "SELECT CASE $1 WHEN $2 THEN $3 ELSE 1 END, greatest($4, 1.5), (1, 'a') < ($5, $6)",
    "SELECT 1 WHERE $1 ORDER BY $2 LIMIT $3 OFFSET $4",
    "SELECT $1, 1.5 UNION SELECT 1, $2",
    "VALUES ($1, $2), (1, $3)",
    "SELECT * FROM (SELECT $1) s",
    "SELECT $1::int IS NULL OR 1 = $1",
    "SELECT $1 IS NULL",
    "SELECT $1 IS NULL OR 1 = $1",
    "SELECT $1, $1 + 1",
    "SELECT $2::int",
    "SELECT $1 + $2",
    "SELECT count($1)",
    "SELECT $0",
    "SELECT whole = ANY ($1), word <> ALL ($2), word LIKE ANY ($3), $4 = ANY (ARRAY[1.5])" + FROM_ROW,
    "SELECT ARRAY[$1, 1], (ARRAY[1])[$2], array_append($3, 1.5), ARRAY[$4]::date[], ARRAY[1] || $5",
    "SELECT $1 COLLATE \"C\" < 'a', '{}'::jsonb -> $2, ('{}'::jsonb)[$3]",
    "SELECT cardinality($1)",
    "SELECT ROW($1)",
]


@pytest.mark.parametrize(
    "declared", [[], [SMALLINT], [UNDECLARED, SMALLINT]], ids=["none", "first", "second"]
)
def test_parameter_types(module_headgate, postgres_database, declared):
    def describe_all(endpoint):
        with endpoint.connect() as connection:
            return {sql: describe(connection.pgconn, sql, declared) for sql in STATEMENTS}

    assert describe_all(module_headgate) == describe_all(postgres_database)


@pytest.mark.parametrize(
    ("sql", "parameters"),
    [
        ("SELECT n FROM (VALUES (1.5), (2), (3)) v (n) WHERE n IN (%s, %s, 1.5) ORDER BY n", (2, "7")),
        ("SELECT n %% %s, count(*) FROM (VALUES (1), (2), (3)) v (n) GROUP BY 1 ORDER BY 1 LIMIT %s", (2, 1)),
        ("SELECT n FROM generate_series(1, 5) n WHERE n = ANY (%s) ORDER BY n", ([2, None, 4],)),
        ("SELECT %s UNION ALL SELECT 1 ORDER BY 1", (None,)),
    ],
)
def test_parameter_values(module_headgate, postgres_database, sql, parameters):
    assert module_headgate.query(sql, parameters) == postgres_database.query(sql, parameters)
