"""What a client is told about a write, beyond its rows: tags, notices and the fields of errors."""

import re

import psycopg
import pytest

from clients.raw_client import SYNC, RawClient, bind, execute, parse, query

STATEMENTS = """
CREATE TEMP TABLE t (id integer PRIMARY KEY, "Odd Name" varchar(80) NOT NULL UNIQUE, n numeric CHECK (n > 0))
CREATE TEMP TABLE IF NOT EXISTS t (id integer)
CREATE TEMP TABLE IF NOT EXISTS t AS SELECT 1
CREATE TEMP TABLE filled AS SELECT generate_series(1, 3) AS n
CREATE TEMP TABLE hollow AS SELECT 1 AS n WITH NO DATA
SELECT 1 AS n INTO TEMP selected
CREATE GLOBAL TEMPORARY TABLE shared (n integer)
INSERT INTO t VALUES (DEFAULT + 1)
INSERT INTO t VALUES (1, 'a'), (2, 'b')
INSERT INTO t VALUES (1, 'c')
INSERT INTO t VALUES (3, 'a')
INSERT INTO t VALUES (3, NULL)
INSERT INTO t VALUES (3, repeat('é', 70), -1.50)
INSERT INTO t VALUES (3, repeat('é', 81))
INSERT INTO t VALUES (true)
INSERT INTO t (id, nope) VALUES (1, 2)
INSERT INTO t VALUES (1, 'x'), (5, 'y') ON CONFLICT DO NOTHING
INSERT INTO t VALUES (1, 'x'), (6, 'z') ON CONFLICT (id) DO UPDATE SET n = 1 RETURNING id
UPDATE t SET n = 2 FROM filled WHERE id < 3
DELETE FROM t WHERE id > 4
CREATE UNIQUE INDEX ON t (n)
CREATE INDEX i ON t (n)
CREATE INDEX IF NOT EXISTS i ON t (n)
ALTER INDEX i RENAME TO j
DROP INDEX IF EXISTS i, j
DROP INDEX t_pkey
ALTER TABLE t ADD CHECK (n > 5)
ALTER TABLE t ADD needed integer NOT NULL
ALTER TABLE t ADD extra integer, DROP IF EXISTS nope
ALTER TABLE t ALTER n TYPE date
CREATE TEMP VIEW v AS TABLE t
ALTER VIEW v RENAME TO w
COMMENT ON VIEW w IS 'a view'
DROP TABLE t
TRUNCATE t, filled
ANALYZE t
VACUUM t
DROP TABLE t CASCADE
DROP TABLE t
DROP TABLE IF EXISTS t
DROP VIEW IF EXISTS w
""".strip().splitlines()

FIELDS = ["sqlstate", "message_primary", "message_detail", "message_hint", "statement_position"]
FIELDS += ["table_name", "column_name", "constraint_name"]


def transcript(connection):
    lines = []

    def record(diagnostic):
        schema = re.sub(r"\d+$", "", diagnostic.schema_name or "")
        lines.append([schema, *(getattr(diagnostic, field) for field in FIELDS)])

    connection.add_notice_handler(record)
    for statement in STATEMENTS:
        lines.append(statement)
        try:
            lines.append(connection.execute(statement).statusmessage)
        except psycopg.DatabaseError as error:
            record(error.diag)
    return lines


@pytest.mark.parametrize("catalog", ["main", "pg"])
def test_tags_notices_and_errors_match_postgresql(headgate, postgres_database, catalog):
    headgate.attach("pg", postgres_database)
    with headgate.connect(dbname=catalog) as ours, postgres_database.connect() as theirs:
        assert transcript(ours) == transcript(theirs)


def test_parameters_take_the_types_of_their_columns(headgate, postgres_database):
    def described(endpoint, sql):
        with endpoint.connect() as connection:
            connection.execute("CREATE TEMP TABLE t (a smallint UNIQUE, b varchar(3), c date, d numeric[])")
            connection.pgconn.prepare(b"", sql.encode())
            result = connection.pgconn.describe_prepared(b"")
            parameters = [result.param_type(at) for at in range(result.nparams)]
            return parameters, [(result.ftype(at), result.ftablecol(at)) for at in range(result.nfields)]

    for sql in [
        "INSERT INTO t VALUES ($1, $2, $3, $4) RETURNING c, a + 1",
        "INSERT INTO t (c, a) VALUES ($1, $2), ($3, DEFAULT)",
        "INSERT INTO t (d, a) SELECT $2, $1",
        "INSERT INTO t (a) VALUES ($1) ON CONFLICT (a) DO UPDATE SET c = $2 WHERE t.b = $3",
        "UPDATE t SET b = $1, (c, d) = ($2, $3) WHERE a = $4 RETURNING *",
        "DELETE FROM t WHERE c > $1 RETURNING $2",
        "CREATE TEMP TABLE u AS SELECT $1::integer AS n",
    ]:
        expected = described(postgres_database, sql)
        assert expected[0], sql
        assert described(headgate, sql) == expected, sql


def test_portals_write_when_they_are_executed(headgate, postgres_database):
    """The second of two that were bound together sees the first's work. RETURNING may come in parts."""

    def replies(endpoint):
        with RawClient(endpoint) as client:
            client.log_in()
            return client.exchange(
                query("CREATE TEMP TABLE t AS SELECT generate_series(1, 3) AS n"),
                parse("UPDATE t SET n = n * 10 RETURNING n"),
                bind(portal="first"),
                bind(portal="second"),
                execute("first", limit=2),
                execute("first"),
                execute("second"),
                SYNC,
                query("SELECT sum(n) FROM t"),
            )

    assert replies(headgate) == replies(postgres_database)


def test_sessions_do_not_see_each_other(headgate):
    with headgate.connect() as first, headgate.connect() as second:
        first.execute("CREATE TEMP TABLE own AS SELECT 1 AS n")
        assert first.execute("SELECT n FROM own").fetchall() == [(1,)]
        with pytest.raises(psycopg.errors.UndefinedTable):
            second.execute("SELECT n FROM own")
        second.execute("CREATE TEMP TABLE own AS SELECT 2 AS n")
        assert [connection.execute("SELECT n FROM own").fetchone() for connection in (first, second)] == [
            (1,),
            (2,),
        ]


def test_a_cancelled_write_changes_nothing(headgate):
    with headgate.connect() as connection:
        connection.execute("CREATE TEMP TABLE t AS SELECT 0 AS n; SET statement_timeout = 50")
        with pytest.raises(psycopg.errors.QueryCanceled):
            connection.execute("INSERT INTO t SELECT generate_series(1, 2000000000)")
        connection.execute("RESET statement_timeout")
        assert connection.execute("TABLE t").fetchall() == [(0,)]


def test_a_table_is_filled_from_a_source_but_the_source_is_not_written(headgate, postgres_database):
    postgres_database.execute(
        "CREATE TABLE remote AS SELECT g AS id, g % 3 AS kind FROM generate_series(1, 9) g"
    )
    headgate.attach("pg", postgres_database)
    with headgate.connect(dbname="pg") as connection:
        connection.execute("CREATE TEMP TABLE near (number serial, id integer, label varchar(1))")
        connection.execute(
            "INSERT INTO near (id, label) SELECT id, kind FROM remote WHERE id < 5 ORDER BY id"
        )
        connection.execute("DELETE FROM near USING remote WHERE remote.id = near.id AND kind = 1")
        assert connection.execute("TABLE near").fetchall() == [(2, 2, "2"), (3, 3, "0")]
        for statement in ["DELETE FROM remote", "TRUNCATE remote", "DROP TABLE remote"]:
            with pytest.raises(psycopg.errors.FeatureNotSupported):
                connection.execute(statement)
    assert postgres_database.query("SELECT count(*) FROM remote") == [(9,)]


def test_explain_runs_a_write_only_when_it_analyzes(headgate):
    with headgate.connect() as connection:
        connection.execute("CREATE TEMP TABLE t (n integer)")
        for options, row_count in [("", 0), ("ANALYZE", 1)]:
            cursor = connection.execute(f"EXPLAIN {options} INSERT INTO t VALUES (1) RETURNING n")
            assert (cursor.statusmessage, cursor.fetchone()) == ("EXPLAIN", ("Insert on t",))
            assert connection.execute("SELECT count(*) FROM t").fetchone() == (row_count,)
        connection.execute("EXPLAIN CREATE TEMP TABLE u AS TABLE t")
        connection.execute("EXPLAIN ANALYZE CREATE TEMP TABLE u AS TABLE t")
        assert connection.execute("TABLE u").fetchall() == [(1,)]


def test_a_write_returns_rows_that_came_from_a_source(headgate, postgres_database):
    postgres_database.execute("CREATE TABLE remote AS SELECT 7 AS id")
    headgate.attach("pg", postgres_database)
    with headgate.connect() as connection:
        connection.execute("CREATE TEMP TABLE near (id integer)")
        assert connection.execute("INSERT INTO near TABLE pg.public.remote RETURNING id").fetchall() == [(7,)]
