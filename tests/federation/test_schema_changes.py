"""A table that changes at its source is never misread, and a query that has sent no row is planned again."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness.process import wait_until
from harness.routes import ROUTES, SERVER_ROUTES, attach_route

CHANGED_RESULT = "cached plan must not change result type"
CASE_BLIND = "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"


@pytest.fixture
def headgate(module_headgate):
    yield module_headgate
    module_headgate.execute("DROP CATALOG src", "DROP CONNECTION src_connection")


def replace_table(database, columns, rows):
    database.execute("DROP TABLE IF EXISTS t", f"CREATE TABLE t ({columns})", f"INSERT INTO t VALUES {rows}")


@pytest.mark.parametrize("route", ROUTES)
def test_a_cursor_is_planned_again_if_its_columns_stay(request, headgate, route):
    database, schema = attach_route(request, headgate, route)
    replace_table(database, "a int", "(1)")
    with headgate.connect(autocommit=False) as connection:
        connection.execute(
            f"DECLARE planned CURSOR FOR SELECT a::text FROM src.{schema}.t WHERE random() < 2"
        )
        replace_table(database, "a varchar(5)", "('one')")
        assert connection.execute("FETCH ALL planned").fetchall() == [("one",)]


@pytest.mark.parametrize("route", ["postgres", "mariadb"])
def test_a_held_cursor_is_planned_again_at_commit(request, headgate, route):
    database, schema = attach_route(request, headgate, route)
    replace_table(database, "a int", "(1)")
    with headgate.connect() as connection:
        sql = f"SELECT a::text FROM src.{schema}.t WHERE random() < 2"
        connection.execute(f"BEGIN; DECLARE held CURSOR WITH HOLD FOR {sql}")
        replace_table(database, "a varchar(5)", "('one')")
        connection.execute("COMMIT")
        assert connection.execute("FETCH ALL held").fetchall() == [("one",)]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(("declared", "value"), [("decimal(5, 2)", "1.5"), ("varchar(5)", "'one'")])
def test_a_cursor_fails_if_its_columns_change(request, headgate, route, declared, value):
    database, schema = attach_route(request, headgate, route)
    replace_table(database, "a int", "(1)")
    with headgate.connect(autocommit=False) as connection:
        connection.execute(f"DECLARE planned CURSOR FOR SELECT a FROM src.{schema}.t")
        replace_table(database, f"a {declared}", f"({value})")
        with pytest.raises(psycopg.errors.FeatureNotSupported, match=CHANGED_RESULT):
            connection.execute("FETCH ALL planned")
    assert headgate.query(f"SELECT count(a) FROM src.{schema}.t") == [(1,)]


@pytest.mark.parametrize("route", ROUTES)
def test_an_added_column_shows_unless_the_columns_were_promised(request, headgate, route):
    database, schema = attach_route(request, headgate, route)
    replace_table(database, "a int", "(1)")
    everything, one = (f"SELECT {columns} FROM src.{schema}.t" for columns in "*a")
    with headgate.connect() as connection:
        connection.execute(f"PREPARE everything AS {everything}; PREPARE one AS {one}")
        for _ in range(3):
            assert connection.execute(everything).fetchall() == [(1,)]
        database.execute("ALTER TABLE t ADD b int DEFAULT 2")
        assert connection.execute(everything).fetchall() == [(1, 2)]
        database.execute("ALTER TABLE t ADD c int DEFAULT 3")
        assert connection.execute(f"{everything} WHERE a = %s", [1]).fetchall() == [(1, 2, 3)]
        database.execute("ALTER TABLE t ADD d int DEFAULT 4")
        assert connection.execute("EXECUTE one").fetchall() == [(1,)]
        with pytest.raises(psycopg.errors.FeatureNotSupported, match=CHANGED_RESULT):
            connection.execute("EXECUTE everything")
        database.execute(*(f"ALTER TABLE t DROP {column}" for column in "bcd"))
        assert connection.execute("EXECUTE everything").fetchall() == [(1,)]
        database.execute("DROP TABLE t")
        for sql in [f"{one} WHERE false", "EXECUTE one", everything]:
            with pytest.raises(psycopg.errors.UndefinedTable):
                connection.execute(sql)


@pytest.mark.parametrize("route", SERVER_ROUTES)
def test_what_pushdown_relied_on_is_checked(request, headgate, route):
    database, schema = attach_route(request, headgate, route)
    table = f"src.{schema}.t"
    replace_table(database, "n int NOT NULL, word varchar(5)", "(1, 'a'), (2, 'A')")
    database.execute("CREATE UNIQUE INDEX by_n ON t (n)")
    if route.startswith("postgres"):
        recollate = [CASE_BLIND, "ALTER TABLE t ALTER word TYPE varchar(5) COLLATE blind"]
        allow_nulls, drop_index = "ALTER TABLE t ALTER n DROP NOT NULL", "DROP INDEX by_n"
    else:
        recollate = ["ALTER TABLE t MODIFY word varchar(5) CHARACTER SET latin1"]
        allow_nulls, drop_index = "ALTER TABLE t MODIFY n int NULL", "DROP INDEX by_n ON t"
    steps = [
        (f"SELECT n FROM {table} WHERE word IN ('a', '😀')", [(1,)], recollate, [(1,)]),
        (
            f"SELECT n FROM {table} ORDER BY n LIMIT 1",
            [(1,)],
            [allow_nulls, "INSERT INTO t VALUES (NULL, 'b')"],
            [(1,)],
        ),
        (
            f"SELECT count(*), count(DISTINCT a.n) FROM {table} a LEFT JOIN {table} b USING (n)",
            [(3, 2)],
            [drop_index, "INSERT INTO t VALUES (1, 'c')"],
            [(6, 2)],
        ),
    ]
    with headgate.connect() as connection:
        connection.execute("SET pushdown_costing = off")
        for sql, before, change, after in steps:
            assert connection.execute(sql).fetchall() == before
            database.execute(*change)
            assert connection.execute(sql).fetchall() == after


@pytest.mark.parametrize("is_known", [False, True])
def test_a_query_that_waited_for_an_alteration_reads_the_new_table(request, headgate, is_known):
    """The table is rewritten, so to an earlier snapshot it would be empty."""
    database, _ = attach_route(request, headgate, "postgres")
    replace_table(database, "word text, n int", "('a', 1), ('A', 2)")
    database.execute(CASE_BLIND)
    sql = "SELECT count(*) FROM src.public.t WHERE word = 'a'"
    assert not is_known or headgate.query(sql) == [(1,)]
    with ThreadPoolExecutor() as threads, database.connect(autocommit=False) as changer:
        changer.execute("ALTER TABLE t ALTER word TYPE text COLLATE blind, ALTER n TYPE real")
        rows = threads.submit(headgate.query, sql)
        wait_until(lambda: database.query("SELECT 1 FROM pg_locks WHERE NOT granted"), "the scan to wait")
        changer.commit()
        assert rows.result() == [(1,)]


@pytest.mark.parametrize("route", SERVER_ROUTES)
def test_a_name_follows_the_tables_that_come_and_go(request, headgate, route):
    database, schema = attach_route(request, headgate, route)
    quote = '"' if route.startswith("postgres") else "`"
    earlier = f"{schema}_earlier"
    steps = [
        ([f"CREATE TABLE {quote}Étés{quote} AS SELECT 1 AS n"], 1),
        ([f"CREATE TABLE {quote}étés{quote} AS SELECT 2 AS n"], 2),
        ([f"CREATE SCHEMA {earlier}"], 2),
        ([f"CREATE TABLE {earlier}.{quote}éTéS{quote} AS SELECT 3 AS n"], 3),
        ([f"DROP TABLE {earlier}.{quote}éTéS{quote}", f"DROP TABLE {quote}étés{quote}"], 1),
    ]
    with headgate.connect(dbname="src") as connection:
        connection.execute(f"SET search_path = {earlier}, {schema}")
        with pytest.raises(psycopg.errors.UndefinedTable):
            connection.execute("TABLE étés")
        for change, expected in steps:
            database.execute(*change)
            for _ in range(3):
                assert connection.execute("TABLE étés").fetchall() == [(expected,)]


def test_the_default_schema_is_followed(request, headgate):
    database, _ = attach_route(request, headgate, "postgres")
    database.execute("ALTER SCHEMA public RENAME TO alone; CREATE TABLE alone.t AS SELECT 1 AS n")
    with headgate.connect(dbname="src") as connection:
        for _ in range(2):
            assert connection.execute("TABLE t").fetchall() == [(1,)]
        database.execute("CREATE SCHEMA public; CREATE TABLE public.t AS SELECT 2 AS n")
        assert connection.execute("TABLE t").fetchall() == [(2,)]


def test_a_login_that_may_read_only_some_columns(headgate, postgres_database):
    reader = f"reader_{postgres_database.dbname}"
    replace_table(postgres_database, "a int, b int", "(1, 2)")
    postgres_database.execute(f"CREATE USER {reader} PASSWORD 'p'; GRANT SELECT ON t TO {reader}")
    headgate.attach("src", postgres_database, user=reader, password="p")
    assert headgate.query("SELECT a FROM src.public.t") == [(1,)]
    postgres_database.execute(f"REVOKE SELECT ON t FROM {reader}; GRANT SELECT (a) ON t TO {reader}")
    assert headgate.query("SELECT a FROM src.public.t") == [(1,)]


@pytest.mark.parametrize("route", ["postgres_odbc", "mariadb_odbc"])
def test_an_enum_is_text_and_is_compared_at_the_source(request, headgate, route):
    database, schema = attach_route(request, headgate, route)
    kind = "enum('gold', 'Silver')"
    if route == "postgres_odbc":
        database.execute(f"CREATE TYPE tier AS {kind}")
        kind = "tier"
    replace_table(database, f"a {kind}", "('gold'), ('Silver')")
    sql = f"SELECT a FROM src.{schema}.t WHERE a > 'a'"
    assert headgate.query(sql) == [("gold",)]
    assert any("SELECT" in line and "WHERE" in line for (line,) in headgate.query(f"EXPLAIN {sql}"))


@pytest.mark.parametrize(
    "creation",
    [
        r"""CREATE TABLE t ("it's, \ é" int, gone int); ALTER TABLE t DROP gone; INSERT INTO t VALUES (1)""",
        "CREATE TABLE t (); INSERT INTO t DEFAULT VALUES",
        "CREATE TABLE t (a int) PARTITION BY LIST (a); CREATE TABLE p PARTITION OF t DEFAULT;"
        " INSERT INTO t VALUES (1)",
        "CREATE MATERIALIZED VIEW t AS SELECT 1 AS a",
    ],
)
def test_an_unchanged_table_passes_its_check(request, headgate, creation):
    database, _ = attach_route(request, headgate, "postgres")
    database.execute(creation, f"ALTER DATABASE {database.dbname} SET standard_conforming_strings = off")
    for _ in range(2):
        assert headgate.query("SELECT count(*) FROM src.public.t") == [(1,)]
    headgate.execute("CREATE TEMPORARY TABLE copied AS SELECT 1 FROM src.public.t")
