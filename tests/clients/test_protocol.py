"""Both servers are sent the same messages, and must give the same replies in the same order."""

import struct

import pytest
from raw_client import FLUSH, SYNC, RawClient, bind, close, describe, execute, message, parse, query

FIVE_ROWS = "SELECT n FROM (VALUES (1), (2), (3), (4), (5)) AS five (n) ORDER BY n"
FAILURE = "SELECT no_such_column"
INT4, INT8, TEXT = 23, 20, 25


def run(sql):
    return [parse(sql), bind(), describe("P"), execute()]


def queries(*statements):
    return [query(statement) for statement in statements]


SIMPLE = {
    "rows": queries(FIVE_ROWS, "SELECT 1 WHERE false", "SELECT", "SELECT NULL, '' AS empty"),
    "nothing to run": queries("", " ; ;", "-- only a comment"),
    "several statements": queries("SELECT 1; SELECT 'two';; SHOW DateStyle"),
    "an error ends the text": queries(f"SELECT 1; {FAILURE}; SELECT 3", "SELECT 4"),
    "a syntax error anywhere runs nothing": queries("SELECT 1; SELEC 2"),
    "positions count characters": queries("SELECT 'żółw🐢'; SELECT 'é', missing", "SELECT 'żółw' FROM FROM"),
    "parameters need the extended protocol": queries("SELECT $1"),
    "invalid UTF-8": queries(b"SELECT '\xff'", "SELECT 1"),
}

TRANSACTIONS = {
    "states": queries(
        "BEGIN", "SELECT 1", FAILURE, "SELECT 1", "", "SHOW jit", "BEGIN", "COMMIT", "SELECT 1"
    ),
    "spellings": queries("START TRANSACTION", "END", "BEGIN WORK", "ABORT"),
    "warnings": queries("COMMIT", "ROLLBACK", "BEGIN", "BEGIN", "COMMIT", "SET TRANSACTION READ ONLY"),
    "silenced warnings": queries("SET client_min_messages = error", "COMMIT"),
    "blocks inside one text": queries(
        f"SELECT 1; BEGIN; {FAILURE}; COMMIT", "ROLLBACK; SELECT 1; COMMIT; BEGIN"
    ),
    "a syntax error fails a block": queries("BEGIN", "SELEC", "SELECT 1", "ROLLBACK"),
    "chains": queries(
        "COMMIT AND CHAIN",
        "BEGIN READ ONLY",
        "COMMIT AND CHAIN",
        "SHOW transaction_read_only",
        "ROLLBACK",
        "SHOW transaction_read_only",
    ),
    "read only": queries(
        "BEGIN READ ONLY",
        "CREATE SCHEMA refused",
        "ROLLBACK",
        "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
        "CREATE SCHEMA refused",
        "BEGIN; SELECT 1; SET TRANSACTION READ WRITE",
    ),
    "isolation": queries(
        "BEGIN ISOLATION LEVEL READ UNCOMMITTED",
        "SHOW TRANSACTION ISOLATION LEVEL",
        "SELECT 1",
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
        "ROLLBACK",
        "SHOW transaction_isolation",
    ),
    "savepoints need a block": queries("SAVEPOINT a", "SELECT 1; SAVEPOINT a", "RELEASE a", "ROLLBACK TO a"),
    "savepoints": queries(
        "BEGIN; CREATE VIEW older AS SELECT 1 AS n; SAVEPOINT a; SET extra_float_digits = 2; SAVEPOINT b",
        "SAVEPOINT a; SET extra_float_digits = 3; CREATE VIEW newer AS SELECT 2 AS n",
        FAILURE,
        "RELEASE a",
        "ROLLBACK TO absent",
        "ROLLBACK TO a; SHOW extra_float_digits; SELECT * FROM older",
        "SELECT * FROM newer",
        "ROLLBACK TO a; RELEASE a; ROLLBACK TO a; SHOW extra_float_digits",
        "RELEASE b",
        "ROLLBACK TO a",
        "DROP VIEW older; COMMIT; SHOW extra_float_digits",
        "BEGIN; ROLLBACK TO a",
    ),
    "a rollback undoes definitions": queries(
        "BEGIN; CREATE VIEW undone AS SELECT 1 AS n",
        "SELECT * FROM undone",
        "ROLLBACK",
        "SELECT * FROM undone",
    ),
    "an error undoes the whole text": queries(
        f"CREATE VIEW undone AS SELECT 1 AS n; {FAILURE}", "SELECT * FROM undone"
    ),
    "notices": queries(
        "DROP VIEW IF EXISTS absent", "SET client_min_messages = warning; DROP VIEW IF EXISTS absent"
    ),
}

SETTINGS = {
    "changes are reported": queries(
        "SET application_name = 'naïve'", "SET application_name = 'naïve'", "RESET application_name"
    ),
    "a rollback undoes them": queries("BEGIN", "SET TimeZone = 'asia/tokyo'", "ROLLBACK", "SHOW timezone"),
    "an error undoes them": queries(f"SET extra_float_digits = 3; {FAILURE}", "SHOW extra_float_digits"),
    "local": queries(
        "SET LOCAL extra_float_digits = 0",
        "SHOW extra_float_digits",
        "BEGIN; SET extra_float_digits = 2; SET LOCAL extra_float_digits = -3",
        "SELECT 1 / 3::float8",
        "COMMIT",
        "SHOW extra_float_digits",
    ),
    "search paths": queries(
        "SHOW search_path",
        """SET search_path = a, "B c", 'd"e', "$user"; SHOW search_path""",
        "SET search_path = ''; SHOW search_path",
        "SET SCHEMA 'public'; SHOW search_path",
        "SET search_path TO DEFAULT; SHOW search_path",
    ),
    "time zones": queries(
        *(
            f"SET TIME ZONE {zone}; SELECT '2024-07-01 12:00+00'::timestamptz"
            for zone in [
                "'Europe/Paris'",
                "-7",
                "5.5",
                "'UTC+3'",
                "INTERVAL '+05:45' HOUR TO MINUTE",
                "LOCAL",
                "'Mars'",
            ]
        )
    ),
    "durations": queries(
        *(
            f"SET lock_timeout = {value}; SHOW lock_timeout"
            for value in ["0", "1500", "'2s'", "'1.5 min'", "'24h'", "-1", "'soon'", "'1 year'", "3000000000"]
        )
    ),
    "loose spellings": queries(
        "SET client_encoding = 'utf-8'",
        "SET NAMES 'sql_ascii'",
        "SET DateStyle = iso, us",
        "SET jit = 'yes'",
        "SHOW JIT",
    ),
    "refusals": queries(
        "SET no_such_setting = 1",
        "SHOW no_such_setting",
        "RESET no_such_setting",
        "SET server_version = '9'",
        "RESET server_encoding",
        "SET jit = maybe",
        "SET extra_float_digits = 4",
        "SET jit = on, off",
        "SET DateStyle = sideways",
        "SET client_min_messages = loud",
    ),
    "reset all": queries("SET extra_float_digits = 3", "RESET ALL", "SHOW extra_float_digits"),
    "discard": [
        parse("SELECT 1", "kept"),
        SYNC,
        *queries(
            "SET application_name = x", "BEGIN; DISCARD ALL", "ROLLBACK", "DISCARD PLANS", "DISCARD ALL"
        ),
        bind(statement="kept"),
        SYNC,
    ],
}

EXTENDED = {
    "one query": [*run(FIVE_ROWS), SYNC],
    "no rows to describe": [*run("SET jit = off"), describe("S"), SYNC, *run("SHOW jit"), SYNC],
    "empty": [*run(""), execute(), describe("S"), SYNC],
    "two statements": [parse("SELECT 1; SELECT 2"), SYNC],
    "inferred types": [
        parse("SELECT $1 + 1, $2 || 'x', $3::numeric(5, 2), $4 LIMIT $5"),
        describe("S"),
        SYNC,
    ],
    "declared types": [parse("SELECT $1, $2 + 1", types=[INT8, 0, TEXT]), describe("S"), SYNC],
    "a type that cannot be inferred": [parse("SELECT $2::int"), SYNC],
    "mixed formats": [
        parse("SELECT $1::int, $2::text, $3::date, $4::bigint"),
        bind(
            struct.pack("!i", -7),
            "żółw".encode(),
            b"2020-01-01 +00",
            None,
            formats=[1, 1, 0, 0],
            results=[0, 1, 1, 0],
        ),
        describe("P"),
        execute(),
        SYNC,
    ],
    "bad arguments": [
        parse("SELECT $1::int, $2::text", "s"),
        SYNC,
        bind(b"x", b"", statement="s"),
        SYNC,
        bind(b"1", b"\xff", statement="s"),
        SYNC,
        bind(b"1", b"a\0b", statement="s"),
        SYNC,
        bind(b"1", statement="s"),
        SYNC,
        bind(b"1", b"", statement="s", formats=[0, 0, 0]),
        SYNC,
        bind(b"1", b"", statement="s", formats=[2]),
        SYNC,
        bind(b"1", b"", statement="s", results=[0, 0, 0]),
        SYNC,
    ],
    "row limits": [parse(FIVE_ROWS), bind(), *[execute(limit=2)] * 4, SYNC],
    "a limit that is just met": [parse(FIVE_ROWS), bind(), execute(limit=5), execute(limit=5), SYNC],
    "the rest": [parse(FIVE_ROWS), bind(), execute(limit=1), execute(limit=-1), SYNC],
    "a limit on a statement without rows": [parse("BEGIN"), bind(), execute(limit=1), execute(), SYNC],
    "portals side by side": [
        query("BEGIN"),
        parse(FIVE_ROWS, "s"),
        bind(statement="s", portal="a"),
        bind(statement="s", portal="b", results=[1]),
        execute("a", 2),
        SYNC,
        execute("b", 1),
        query("SELECT 0"),
        execute("a", 2),
        close("P", "a"),
        execute("b", 1),
        SYNC,
        query("COMMIT"),
        execute("b"),
        SYNC,
    ],
    "a portal ends with an implicit transaction": [
        parse(FIVE_ROWS),
        bind(),
        execute(limit=1),
        SYNC,
        execute(),
        SYNC,
    ],
    "a portal in a failed block": [
        query("BEGIN"),
        parse(FIVE_ROWS),
        bind(portal="p"),
        execute("p", 1),
        SYNC,
        query(FAILURE),
        execute("p"),
        SYNC,
        parse("SELECT 1"),
        SYNC,
        *run("ROLLBACK"),
        SYNC,
    ],
    "portals and savepoints": [
        query("BEGIN"),
        parse(FIVE_ROWS, "s"),
        bind(statement="s", portal="older"),
        execute("older", 1),
        SYNC,
        query("SAVEPOINT a"),
        bind(statement="s", portal="newer"),
        execute("newer", 1),
        SYNC,
        query(FAILURE),
        query("ROLLBACK TO a"),
        execute("older", 1),
        execute("newer", 1),
        SYNC,
    ],
    "the unnamed statement": [
        parse("SELECT 1"),
        SYNC,
        describe("S"),
        SYNC,
        parse("SELECT 2"),
        bind(),
        execute(),
        SYNC,
        query("SELECT 3"),
        bind(),
        SYNC,
    ],
    "names": [
        parse("SELECT 1", "s"),
        parse("SELECT 2", "s"),
        SYNC,
        bind(statement="s", portal="p"),
        bind(statement="s", portal="p"),
        SYNC,
        describe("S", "absent"),
        SYNC,
        describe("P", "absent"),
        SYNC,
        close("S", "absent"),
        close("P", "absent"),
        close("S", "s"),
        bind(statement="s"),
        SYNC,
    ],
    "deallocate": [
        parse("SELECT 1", "a"),
        parse("SELECT 2", "b"),
        SYNC,
        *queries("DEALLOCATE a", "DEALLOCATE a", "DEALLOCATE ALL"),
        bind(statement="b"),
        SYNC,
    ],
    "an error skips to Sync": [
        *run("SELECT 1"),
        *run(FAILURE),
        *run("SELECT 2"),
        SYNC,
        *run("SELECT 3"),
        SYNC,
        SYNC,
    ],
    "a query with no Sync before it": [*run("SET application_name = piped"), query("SELECT 1"), SYNC],
    "Describe in a failed block": [
        parse("SELECT 1", "rows"),
        parse("ROLLBACK", "none"),
        SYNC,
        *queries("BEGIN", FAILURE),
        describe("S", "rows"),
        SYNC,
        describe("S", "none"),
        SYNC,
    ],
    "more parameters than a signed count holds": [
        parse("SELECT $40000", types=[INT4] * 40000),
        bind(*[b"1"] * 40000),
        execute(),
        SYNC,
    ],
    "an error undoes the pipeline": [*run("SET jit = on"), *run(FAILURE), SYNC, query("SHOW jit")],
    "BEGIN ahead of a statement": [*run("BEGIN"), *run("SELECT 1"), SYNC, *run("COMMIT"), SYNC],
    "a long pipeline": [parse("SELECT $1::int"), *[bind(b"%d" % n) + execute() for n in range(300)], SYNC],
    "a changed result type": [
        query("CREATE VIEW changing AS SELECT 1 AS n"),
        parse("SELECT * FROM changing", "s"),
        SYNC,
        query("DROP VIEW changing; CREATE VIEW changing AS SELECT 2 AS n"),
        bind(statement="s"),
        execute(),
        SYNC,
        query("DROP VIEW changing; CREATE VIEW changing AS SELECT 'text' AS n"),
        bind(statement="s"),
        SYNC,
        query("DROP VIEW changing"),
        bind(statement="s"),
        SYNC,
    ],
}

MALFORMED = {
    "no terminator": [message("Q", b"SELECT 1"), query("SELECT 1")],
    "bytes left over": [message("Q", b"SELECT 1\0x"), message("E", b"\0\0\0\0\0x"), SYNC],
    "bytes missing": [message("P", b"\0SELECT 1\0\0\2\0\0\0\0"), SYNC, message("D"), SYNC],
    "an argument longer than its message": [
        parse("SELECT $1"),
        message("B", b"\0\0\0\0\0\1\x7f\0\0\0"),
        SYNC,
    ],
    "unknown targets": [describe("X"), SYNC, close("X"), SYNC],
    "COPY data out of turn": [message("d", b"x"), message("c"), query("SELECT 1")],
    "an unknown type": [message("?"), query("SELECT 1")],
}

SCENARIOS = SIMPLE | TRANSACTIONS | SETTINGS | EXTENDED | MALFORMED


@pytest.fixture(scope="module")
def oracle(postgres):
    return postgres.create_database()


def transcript(endpoint, messages):
    with RawClient(endpoint).log_in() as client:
        return client.exchange(*messages)


@pytest.mark.parametrize("name", SCENARIOS)
def test_replies_as_postgresql_does(module_headgate, oracle, name):
    assert transcript(module_headgate, SCENARIOS[name]) == transcript(oracle, SCENARIOS[name])


def test_flush_sends_replies_without_a_sync(module_headgate):
    with RawClient(module_headgate).log_in() as client:
        client.send(parse(FIVE_ROWS), bind(), execute(limit=3), FLUSH)
        assert [reply[0] for reply in client.receive_through("s")] == list("12DDDs")
        client.send(execute(limit=3), FLUSH)
        assert client.receive_through("C")[2:] == [("C", b"SELECT 2\0")]


def test_messages_may_arrive_a_byte_at_a_time(module_headgate):
    messages = [*run(FIVE_ROWS), SYNC]
    with RawClient(module_headgate).log_in() as client:
        for byte in b"".join(messages):
            client.send(bytes([byte]))
        assert client.receive_through() == transcript(module_headgate, messages)


def test_a_column_names_its_table_and_its_number_there(module_headgate, oracle):
    def origins(endpoint):
        with endpoint.connect() as connection:
            connection.execute("CREATE VIEW described AS SELECT 1 AS a, 2 AS b")
            (oid,) = connection.execute("SELECT 'described'::regclass::oid").fetchone()
            result = connection.execute(
                "SELECT b, a + 1, a AS c, nspname FROM described, pg_namespace"
            ).pgresult
            found = [(result.ftable(column), result.ftablecol(column)) for column in range(result.nfields)]
            return [("described" if table == oid else table, number) for table, number in found]

    assert (
        origins(module_headgate) == origins(oracle) == [("described", 2), (0, 0), ("described", 1), (2615, 2)]
    )


def test_a_fast_path_call_is_refused_and_the_session_goes_on(module_headgate):
    with RawClient(module_headgate).log_in() as client:
        client.send(message("F", struct.pack("!IHHH", 957, 0, 0, 0)))
        assert client.receive_through() == [("E", "ERROR", "0A000", None), ("Z", b"I")]
        assert client.exchange(query("SELECT 1"))[-2] == ("C", b"SELECT 1\0")


def test_a_large_message_comes_back_whole(module_headgate):
    text = "żółw " * 2_000_000
    assert module_headgate.query("SELECT %s::text", [text]) == [(text,)]


@pytest.mark.parametrize("length", [0, 3, 2**31 - 1, 2**32 - 1])
def test_an_impossible_length_ends_the_connection(module_headgate, length):
    with RawClient(module_headgate).log_in() as client:
        assert client.exchange(b"Q" + struct.pack("!I", length)) == [("E", "FATAL", "08P01", None)]


@pytest.mark.parametrize(
    "sql",
    [
        "SET standard_conforming_strings = off",
        "LISTEN news",
        "SET transform_null_equals = on",
        "BEGIN; LOCK TABLE pg_class",
        "SELECT txid_current()",
        "SELECT pg_export_snapshot()",
        "EXPLAIN (FORMAT JSON) SELECT 1",
        "EXPLAIN (ANALYZE, BUFFERS) SELECT 1",
    ],
)
def test_what_cannot_be_honoured_is_refused(module_headgate, sql):
    assert transcript(module_headgate, [query(sql)])[-2][:3] == ("E", "ERROR", "0A000")


def test_a_row_limit_applies_to_results_that_the_engine_does_not_make(module_headgate):
    whole = transcript(module_headgate, [parse("SHOW ALL"), bind(), execute(), SYNC])
    parts = transcript(module_headgate, [parse("SHOW ALL"), bind(), execute(limit=3), execute(), SYNC])
    assert parts == [*whole[:5], ("s", b""), *whole[5:]]


def test_explain_analyze_adds_its_times(module_headgate):
    with module_headgate.connect() as connection:
        plain = connection.execute(f"EXPLAIN {FIVE_ROWS}")
        assert [column.name for column in plain.description] == ["QUERY PLAN"]
        assert plain.statusmessage == "EXPLAIN"
        assert not any("Time:" in line for (line,) in plain)
        lines = connection.execute("EXPLAIN ANALYZE SELECT %s + 1", [1]).fetchall()
        assert [line.split(":")[0] for (line,) in lines[-2:]] == ["Planning Time", "Execution Time"]
