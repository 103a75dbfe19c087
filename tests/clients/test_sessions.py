"""Cursors, prepared statements, settings and locks: both servers must give the same replies."""

import random
from itertools import pairwise

import pytest
from raw_client import SYNC, RawClient, bind, close, describe, execute, parse, query

FIVE = "SELECT n, 'row ' || n AS label FROM generate_series(1, 5) AS n"
FAILS_AT_THIRD = "SELECT 6 / (3 - n) FROM generate_series(1, 5) AS n"
FAILURE = "SELECT 1 / 0"
CURSORS = "SELECT name, statement, is_holdable, is_binary FROM pg_cursors ORDER BY name"
PREPARED = "SELECT name, statement, parameter_types, from_sql FROM pg_prepared_statements ORDER BY name"


def queries(*statements):
    return [query(statement) for statement in statements]


def run(sql, *values, **options):
    return [parse(sql), bind(*values, **options), describe("P"), execute()]


def each_in_savepoint(*statements):
    return [message for sql in statements for message in queries("SAVEPOINT s", sql, "ROLLBACK TO s")]


def each_on_new_cursor(options, *scripts):
    declare = f"BEGIN; DECLARE c {options} CURSOR FOR {FIVE}"
    return [message for script in scripts for message in queries(declare, script, "ROLLBACK")]


CURSOR_CASES = {
    "forward": queries(
        f"BEGIN; DECLARE c CURSOR FOR {FIVE}", "FETCH c; FETCH 2 IN c; MOVE 1 c; FETCH ALL FROM c; FETCH c"
    ),
    "backward without asking": queries(
        f"BEGIN; DECLARE c CURSOR FOR {FIVE}", "FETCH 3 c; FETCH PRIOR c; FETCH LAST c; FETCH BACKWARD ALL c"
    ),
    "no scroll": each_on_new_cursor(
        "NO SCROLL",
        "FETCH PRIOR c",
        "FETCH 0 c; MOVE 0 c; FETCH c; MOVE 0 c; FETCH 0 c",
        "FETCH ABSOLUTE 0 c; MOVE BACKWARD ALL c; FETCH FIRST c; FETCH ABSOLUTE 3 c; FETCH ABSOLUTE 3 c",
        "FETCH RELATIVE 2 c; FETCH RELATIVE 9 c; FETCH ABSOLUTE 0 c",
        "FETCH LAST c",
        "FETCH c; MOVE BACKWARD ALL c",
    ),
    "no rows and no columns": queries(
        "BEGIN; DECLARE c SCROLL CURSOR FOR SELECT 1 WHERE false",
        "FETCH c; FETCH PRIOR c; FETCH LAST c; MOVE ALL c; MOVE BACKWARD ALL c",
        "DECLARE d SCROLL CURSOR FOR SELECT FROM generate_series(1, 3); FETCH 2 d; FETCH BACKWARD ALL d",
    ),
    "mistakes": [
        *queries(f"DECLARE c CURSOR FOR {FIVE}", "FETCH c", "CLOSE c", "CLOSE ALL", "BEGIN"),
        *queries(f"DECLARE c CURSOR FOR {FIVE}"),
        *each_in_savepoint(
            f"DECLARE c CURSOR FOR {FIVE}",
            "DECLARE d CURSOR FOR SELECT missing",
            "DECLARE d CURSOR FOR SELECT $1",
            "DECLARE d SCROLL NO SCROLL CURSOR FOR SELECT 1",
            "MOVE absent",
        ),
    ],
    "a script is a block": queries(f"DECLARE c CURSOR FOR {FIVE}; FETCH 2 c", "FETCH c"),
    "several at once": queries(
        f'BEGIN; DECLARE a CURSOR FOR {FIVE}; DECLARE "B b" BINARY CURSOR WITH HOLD FOR {FIVE}',
        'FETCH a; FETCH 2 "B b"; SELECT 1; FETCH a',
        CURSORS,
        'CLOSE a; FETCH "B b"; CLOSE ALL',
        CURSORS,
    ),
    "with hold": queries(
        f"BEGIN; DECLARE kept CURSOR WITH HOLD FOR {FIVE}; DECLARE lost CURSOR FOR {FIVE}; FETCH kept",
        "COMMIT",
        "FETCH lost",
        "FETCH kept",
        "BEGIN; FETCH kept; ROLLBACK",
        f"BEGIN; {FAILURE}",
        "FETCH kept",
        "ROLLBACK; FETCH ALL kept; FETCH FIRST kept",
        "DISCARD ALL",
        "FETCH kept",
    ),
    "with hold and no block": queries(
        f"DECLARE c NO SCROLL CURSOR WITH HOLD FOR {FIVE}", "FETCH 2 c", "FETCH PRIOR c", "FETCH c", "CLOSE c"
    ),
    "with hold and rolled back": queries(
        f"BEGIN; DECLARE c CURSOR WITH HOLD FOR {FIVE}; ROLLBACK",
        "FETCH c",
        f"DECLARE c CURSOR WITH HOLD FOR {FIVE}; {FAILURE}",
        "FETCH c",
        f"BEGIN; DECLARE c CURSOR WITH HOLD FOR {FIVE}; COMMIT AND CHAIN; ROLLBACK; FETCH c",
    ),
    "a held query fails the commit": queries(
        f"BEGIN; SET extra_float_digits = 2; DECLARE c CURSOR WITH HOLD FOR {FAILS_AT_THIRD}",
        "COMMIT",
        "SHOW extra_float_digits; FETCH c",
    ),
    "savepoints": queries(
        f"BEGIN; DECLARE older CURSOR FOR {FIVE}; SAVEPOINT s; DECLARE newer CURSOR WITH HOLD FOR {FIVE}",
        "FETCH 2 older; ROLLBACK TO s; FETCH older",
        "FETCH newer",
        f"ROLLBACK TO s; DECLARE newer CURSOR FOR {FIVE}; RELEASE s; FETCH newer",
        "SAVEPOINT t; CLOSE older; ROLLBACK TO t; FETCH older",
    ),
    "later writes are not seen": queries(
        f"BEGIN; CREATE TEMP TABLE t ON COMMIT DROP AS {FIVE}; DECLARE c CURSOR WITH HOLD FOR TABLE t",
        "DELETE FROM t WHERE n = 1; FETCH c; UPDATE t SET n = 0; COMMIT",
        "FETCH ALL c",
    ),
    "a cursor that failed": [
        query(f"BEGIN; DECLARE c CURSOR WITH HOLD FOR {FAILS_AT_THIRD}"),
        *each_in_savepoint("MOVE ALL c", "MOVE c"),
        *queries("COMMIT", CURSORS),
    ],
    "rows are written by the settings of the fetch": queries(
        "BEGIN; DECLARE c SCROLL CURSOR FOR SELECT timestamptz '2020-02-03 04:05Z', 'pg_class'::regclass,"
        " ROW(n, 'a b'), ARRAY[n], n / 3.0 FROM generate_series(1, 3) AS n",
        "FETCH c; SET TIME ZONE 'Asia/Tokyo'; FETCH ALL c; FETCH BACKWARD ALL c",
    ),
    "parameters": [
        query("BEGIN"),
        parse("DECLARE c CURSOR WITH HOLD FOR SELECT n + $1, $2 || n FROM generate_series(1, 3) AS n"),
        describe("S"),
        bind(b"10", b"a text too long to be inline "),
        execute(),
        describe("P", "c"),
        *run("FETCH c", results=[1]),
        SYNC,
        *queries("COMMIT", "FETCH ALL c"),
    ],
    "Execute on a cursor": [
        query(f"BEGIN; DECLARE c SCROLL CURSOR FOR {FIVE}; FETCH c"),
        *[execute("c", 2), execute("c", 2), execute("c", 2), execute("c"), SYNC],
        query("MOVE BACKWARD 2 c"),
        *[execute("c"), close("P", "c"), SYNC],
        query("FETCH c"),
    ],
    "FETCH from a portal": [
        query("BEGIN"),
        *[parse(FIVE), bind(portal="p", results=[1]), execute("p", 1), SYNC],
        query("FETCH p; MOVE p"),
        *[execute("p", 1), SYNC],
        query("FETCH ALL p; FETCH PRIOR p"),
    ],
    "a row limit on FETCH": [
        query(f"BEGIN; DECLARE c CURSOR FOR {FIVE}"),
        *[parse("FETCH 4 c"), bind(portal="f"), execute("f", 3), *run("FETCH c"), *run("CLOSE c")],
        *[execute("f", 3), SYNC],
    ],
    "a prepared FETCH follows its cursor": [
        *[parse("FETCH c", "f"), describe("S", "f"), SYNC],
        query(f"BEGIN; DECLARE c BINARY CURSOR FOR {FIVE}"),
        *[bind(statement="f"), execute(), SYNC],
        query("CLOSE c; DECLARE c CURSOR FOR SELECT 1.5 AS other"),
        *[bind(statement="f", results=[1]), describe("P"), execute(), SYNC],
    ],
    "a portal cannot close itself": [
        *[parse("CLOSE p"), bind(portal="p"), execute("p"), SYNC],
        *[parse("CLOSE ALL"), bind(portal="p"), execute("p"), SYNC],
    ],
}

PREPARED_CASES = {
    "arguments": queries(
        "PREPARE p (int, text) AS SELECT $1 + 1 AS n, $2 AS t, $3::date AS d",
        "EXECUTE p (1, 'a', '2020-01-02')",
        "EXECUTE p (2.6, 17, timestamp '2020-01-02 03:04' + interval '1 day')",
        "EXECUTE p (NULL, repeat('long', 9), NULL)",
        "PREPARE q (varchar(2), int[], unknown, char(1)) AS SELECT $1, $2, $3 + 1.5, $4",
        "EXECUTE q ('abc', ARRAY[1.2], 1, 'xyz')",
        PREPARED,
    ),
    "mistakes": queries(
        "PREPARE p (int) AS SELECT $1",
        "PREPARE p AS SELECT 1",
        "PREPARE q AS SELECT missing",
        "PREPARE q (no_type) AS SELECT 1",
        "PREPARE q AS SELECT $2::int",
        "EXECUTE absent",
        "EXECUTE p",
        "EXECUTE p (1, 2)",
        "EXECUTE p (true)",
        "EXECUTE p ('x')",
        "EXECUTE p (1 / 0)",
        "EXECUTE p (3000000000)",
        "EXECUTE p (missing)",
        "DEALLOCATE p; DEALLOCATE p",
    ),
    "not undone by a rollback": queries("BEGIN; PREPARE p AS SELECT 1; ROLLBACK", "EXECUTE p; EXECUTE p (1)"),
    "two in one text": queries("PREPARE a AS SELECT 1; PREPARE b AS VALUES (2)", "EXECUTE b; EXECUTE a"),
    "one namespace with the protocol": [
        *[parse("SELECT $1::int * 2", "wire"), parse("SHOW DateStyle", "shown"), SYNC],
        *queries("EXECUTE wire (4)", "EXECUTE shown", "PREPARE wire AS SELECT 1"),
        query("PREPARE sql (int) AS SELECT $1 + 1"),
        *[describe("S", "sql"), bind(b"4", statement="sql"), execute(), SYNC],
        *[parse("EXECUTE sql (7)"), describe("S"), bind(results=[1]), execute(), SYNC],
        *queries(PREPARED, "DEALLOCATE ALL", PREPARED),
    ],
    "long names": [
        *[
            parse("SELECT 1", 70 * "n"),
            bind(statement=63 * "n" + "x", portal=70 * "p"),
            execute(63 * "p"),
            SYNC,
        ],
        query("DEALLOCATE " + 63 * "n"),
    ],
    "a bad argument is named": [
        *[parse("SELECT $1::int, $2::int", "two"), bind(b"1", b"x", statement="two"), SYNC],
        *[bind(b"12345", None, statement="two", portal="p", formats=[1]), SYNC],
    ],
    "writes": queries(
        "CREATE TEMP TABLE t (n int); PREPARE add (int) AS INSERT INTO t VALUES ($1) RETURNING n + 1",
        "EXECUTE add (1); EXECUTE add (2); PREPARE clear AS DELETE FROM t; EXECUTE clear; TABLE t",
        "BEGIN READ ONLY; EXECUTE add (3); COMMIT; TABLE t",
        "DISCARD TEMP; TABLE t",
    ),
    "the catalog changes": queries(
        "BEGIN; CREATE VIEW v AS SELECT 1 AS n; PREPARE p AS SELECT * FROM v; EXECUTE p",
        "CREATE OR REPLACE VIEW v AS SELECT 2 AS n; EXECUTE p",
        "CREATE OR REPLACE VIEW v AS SELECT 2 AS n, 3 AS m; EXECUTE p",
    ),
}

SETTING_CASES = {
    "custom": queries(
        "SHOW app.user",
        "SELECT current_setting('app.tenant', true)",
        "SET app.tenant = 7; SHOW App.Tenant",
        "BEGIN; SET LOCAL app.other = 'x'; SET app.tenant = 8; ROLLBACK",
        "SELECT current_setting('app.other'), current_setting('app.tenant')",
        "RESET ALL; SHOW app.tenant",
        "SET app.tenant = 1, 2",
        "SELECT set_config('app.1st', '', false)",
        "SELECT count(*) FROM pg_settings WHERE name LIKE 'app.%'",
    ),
    "set_config": queries(
        "SELECT set_config('TimeZone', 'Asia/Tokyo', false)",
        "SELECT set_config('statement_timeout', '60000', true)",
        "SHOW statement_timeout",
        "BEGIN; SELECT set_config('DateStyle', 'German', true); SELECT date '2020-01-02'",
        "SAVEPOINT s; SELECT set_config('application_name', 'inner', false); ROLLBACK TO s; COMMIT",
        "SELECT set_config('app.n', n::text, n = 3) FROM generate_series(1, 3) AS n",
        "SHOW app.n",
        "SELECT set_config('app.n', NULL, NULL)",
        "SELECT set_config('app.n', 'lost', false); SELECT 1 / 0",
        "SELECT set_config('search_path', '', false), current_setting('app.n')",
        "SELECT set_config('app.n', 'at once', false), current_setting('app.n')",
        "SELECT current_setting('app.n'), set_config('app.n', 'next', true), current_setting('app.n')",
        "SELECT current_setting('app.new') FROM set_config('app.new', 'first', true)",
        "SELECT set_config(NULL, 'a', false)",
        "SELECT set_config('absent', 'a', false)",
        "SELECT set_config('server_version', 'a', false)",
        "SELECT set_config('extra_float_digits', '9', false)",
    ),
    "numbers and units": queries(
        *[
            f"SET {name} = '{value}'; SHOW {name}"
            for name, values in {
                "work_mem": ["65536", "1GB", "1.5MB", "100 kB", "1B", "1ms", "3TB"],
                "effective_cache_size": ["128", "1000kB"],
                "idle_session_timeout": ["1.5h", "90min", "2d", "-1", "1MB", "0"],
                "random_page_cost": ["1.10", "-1", "x"],
                "join_collapse_limit": ["2.6", "0", "99999999999"],
                "enable_seqscan": ["no", "maybe"],
                "synchronous_commit": ["false", "1", "local", "later"],
                "client_min_messages": ["debug", "info", "warning"],
                "xmloption": ["DOCUMENT", "other"],
            }.items()
            for value in values
        ]
    ),
    "styles": queries(
        *[
            f"SET DateStyle = '{style}'; SELECT timestamp '2020-01-02 03:04', date '03/04/05'"
            for style in ["German", "SQL", "us", "Postgres, YMD", "ISO, SQL", "euro, iso", "other"]
        ],
        "SET IntervalStyle = iso_8601; SET bytea_output = escape; SELECT interval '1 day', '\\x0041'::bytea",
    ),
    "pg_settings": queries(
        "SET lock_timeout = '2s'",
        "SELECT name, setting, unit, context, vartype, source, min_val, max_val, enumvals, boot_val,"
        " reset_val FROM pg_settings WHERE name IN ('lock_timeout', 'IntervalStyle', 'max_index_keys',"
        " 'cursor_tuple_fraction', 'row_security', 'work_mem', 'role', 'is_superuser',"
        " 'client_min_messages') ORDER BY name",
    ),
    "what pg_dump sends": queries(
        "SELECT pg_catalog.set_config('search_path', '', false)",
        "SET DATESTYLE = ISO; SET INTERVALSTYLE = POSTGRES; SET extra_float_digits TO 3",
        "SET synchronize_seqscans TO off; SET statement_timeout = 0; SET lock_timeout = 0",
        "SET idle_in_transaction_session_timeout = 0; SET row_security = off; SET xmloption = content",
        "SET check_function_bodies = false; SET default_tablespace = ''; SET default_with_oids = false",
        "SET default_table_access_method = heap",
        "BEGIN; SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "LOCK TABLE pg_catalog.pg_class IN ACCESS SHARE MODE",
        "LOCK TABLE absent IN ACCESS SHARE MODE NOWAIT",
        "ROLLBACK",
        "LOCK TABLE pg_catalog.pg_class IN ACCESS SHARE MODE",
    ),
    "roles": queries(
        "SET ROLE NONE; RESET ROLE; SHOW role; SET SESSION AUTHORIZATION DEFAULT",
        "SET ROLE nobody",
        "SET SESSION AUTHORIZATION nobody",
        "SELECT set_config('role', session_user, false) = current_user",
    ),
    "isolation levels": queries(
        "BEGIN ISOLATION LEVEL SERIALIZABLE, DEFERRABLE; SHOW transaction_isolation; COMMIT AND CHAIN",
        "SELECT current_setting('transaction_isolation'); SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
        "ROLLBACK; SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL REPEATABLE READ",
        "BEGIN; SELECT 1; CREATE VIEW own AS SELECT 2; SELECT * FROM own; SHOW transaction_isolation",
    ),
    "ALTER SYSTEM's mistakes": queries(
        "BEGIN; ALTER SYSTEM SET work_mem = '1MB'",
        "ROLLBACK",
        "ALTER SYSTEM SET absent = 1",
        "ALTER SYSTEM SET server_version = 1",
        "ALTER SYSTEM SET max_connections = 0",
    ),
}

FUNCTION_CASES = {
    "resetting a pooled connection": queries(
        "SELECT pg_advisory_unlock_all(); CLOSE ALL; UNLISTEN *; RESET ALL;", "UNLISTEN news"
    ),
    "DISCARD ALL in a pipeline": [*run("DISCARD ALL"), *run("SELECT 1"), *run("DISCARD ALL"), SYNC],
    "advisory locks": queries(
        "SELECT pg_advisory_lock(1), pg_try_advisory_lock(1), pg_advisory_lock_shared(0, 1)",
        "SELECT pg_advisory_xact_lock(-2); SELECT locktype, classid, objid, objsubid, mode, granted"
        " FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'advisory' ORDER BY 2, 3, 4",
        "SELECT pg_advisory_unlock(1), pg_advisory_unlock(1), pg_advisory_unlock_shared(0, 1)",
        "SELECT pg_advisory_lock(NULL)",
    ),
    "facts": queries(
        "SELECT current_query(), pg_client_encoding(), txid_current_if_assigned(), inet_client_addr()",
        "SELECT inet_server_addr(), inet_client_port() > 0, pg_postmaster_start_time() < now()",
        "SELECT current_setting('port')::int = inet_server_port()",
        "SELECT state, query, usename = current_user, datname = current_database(), wait_event, client_addr,"
        " backend_type, backend_start < query_start FROM pg_stat_activity WHERE pid = pg_backend_pid()",
    ),
    "sleeping": queries(
        "SELECT pg_sleep(0.001), pg_sleep(-1), pg_sleep_for('1 ms'), pg_sleep_until(now()), pg_sleep(NULL)",
        "BEGIN; DECLARE c CURSOR FOR SELECT pg_sleep(60); SET statement_timeout = 20",
        "MOVE c",
        "ROLLBACK; SET statement_timeout = 20",
        "SELECT pg_sleep(60)",
    ),
    "cancelling oneself": queries("SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(60)", "SELECT 1"),
}

CASES = {
    f"{area}: {name}": messages
    for area, cases in {
        "cursors": CURSOR_CASES,
        "prepared": PREPARED_CASES,
        "settings": SETTING_CASES,
        "functions": FUNCTION_CASES,
    }.items()
    for name, messages in cases.items()
}


@pytest.fixture(scope="module")
def oracle(postgres):
    database = postgres.create_database()
    yield database
    postgres.drop_database(database)


def transcript(endpoint, messages):
    """Without the description of rows that never came, which only one of the servers may send."""
    with RawClient(endpoint, wording="MW").log_in(TimeZone="UTC") as client:
        replies = client.exchange(*messages)
    return [reply for reply, after in pairwise([*replies, "end"]) if (reply[0], after[0]) != ("T", "E")]


@pytest.mark.parametrize("case", CASES)
def test_replies_match(module_headgate, oracle, case):
    assert transcript(module_headgate, CASES[case]) == transcript(oracle, CASES[case])


def random_move(chance, rows):
    count = chance.choice([0, 1, 2, -1, rows, rows + 1, -rows, chance.randint(-rows, rows) // 2])
    directions = ["NEXT", "PRIOR", "FIRST", "LAST", "ALL", "BACKWARD ALL", "FORWARD ALL"]
    counted = [f"{word} {count}" for word in ["", "FORWARD", "BACKWARD", "ABSOLUTE", "RELATIVE"]]
    return f"{chance.choice(['FETCH', 'MOVE'])} {chance.choice(directions + 4 * counted)} FROM c"


@pytest.mark.parametrize(("rows", "rounds"), [(1, 10), (7, 60), (4500, 3)])
def test_random_moves(module_headgate, oracle, rows, rounds):
    chance = random.Random(rows)
    select = f"SELECT n, nullif(repeat('x', n % 20), 'xx'), n / 4.0 FROM generate_series(1, {rows}) AS n"
    messages = []
    for _ in range(rounds):
        moves = [random_move(chance, rows) for _ in range(8)]
        moves.insert(chance.randrange(8), "COMMIT")
        messages += queries(f"BEGIN; DECLARE c SCROLL CURSOR WITH HOLD FOR {select}", *moves, "CLOSE c")
    assert transcript(module_headgate, messages) == transcript(oracle, messages)
