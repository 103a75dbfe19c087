"""The limits of docs/limits.md that no other test reaches, on a server whose memory and processor time are
capped. HEADGATE_SLOW_LIMITS=1 adds those that take seconds and hundreds of megabytes to reach."""

import os
import struct

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clients import raw_client as raw
from harness.headgate import HeadgateServer
from harness.sanitizer import IS_SANITIZED

MEGABYTE = 1 << 20
slow = pytest.mark.skipif("HEADGATE_SLOW_LIMITS" not in os.environ, reason="needs HEADGATE_SLOW_LIMITS")


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    memory = () if IS_SANITIZED else (f"--data={6144 * MEGABYTE}",)
    launcher = ("prlimit", "--cpu=300", *memory)
    flags = ("--memory", "3GB", "--threads", "2")  # enough for a session to reach its own limits
    with HeadgateServer(tmp_path_factory.mktemp("capped"), *flags, launcher=launcher) as server:
        yield server


@pytest.fixture(scope="module")
def source(capped, postgres):
    capped.attach("source", database := postgres.create_database())
    capped.execute(
        "CREATE FOREIGN CATALOG relayed USING CONNECTION source_connection "
        f"OPTIONS (database '{database.dbname}', passthrough 'true')"
    )


@pytest.fixture(params=["main", "relayed"])
def client(request, capped, source):
    with raw.RawClient(capped).log_in(database=request.param) as client:
        yield client


def errors(replies):
    return [reply[2] for reply in replies if reply[0] == "E"]


def accepts(client, *messages):
    return errors(client.exchange(*messages)) == []


def fill(client, make_message, count):
    for start in range(0, count, 500):
        assert accepts(client, *map(make_message, range(start, min(start + 500, count))), raw.SYNC)


def count_until_refused(client, make_messages, most):
    for count in range(most):
        if found := errors(client.exchange(*make_messages(count))):
            assert found == ["54000"]
            return count
    raise AssertionError(f"all {most} were taken")


def test_a_message_that_is_too_large_is_refused_unread(capped, client):
    client.send(b"Q" + struct.pack("!I", 256 * MEGABYTE + 1), bytes(20 * MEGABYTE))  # more than sockets hold
    assert client.receive_through("E") == [("E", "FATAL", "54000", None)]
    assert capped.query("SELECT 1") == [(1,)]


@slow
@pytest.mark.parametrize("database", ["main", "relayed"])
def test_a_driver_reads_why_its_message_was_refused(capped, source, database):
    refusal = pytest.raises(psycopg.errors.ProgramLimitExceeded, match="larger than the limit of 256 MB")
    with capped.connect(dbname=database) as connection, refusal:
        connection.execute("SELECT length(%b)", [bytes(257 * MEGABYTE)])


def test_portals_by_count(client):
    def bind(number):
        return raw.bind(statement="s", portal=f"p{number}")

    assert accepts(client, raw.query("BEGIN"), raw.parse("", "s"), raw.SYNC)
    fill(client, bind, 10_000)
    assert accepts(client, raw.query("SAVEPOINT before"))
    assert errors(client.exchange(bind("more"), raw.SYNC)) == ["54000"]
    assert accepts(client, raw.query("ROLLBACK TO before"), raw.close("P", "p0"), raw.SYNC)
    assert accepts(client, bind("more"), raw.SYNC, raw.query("COMMIT"))


@slow
def test_prepared_statements_by_count(client):
    fill(client, lambda number: raw.parse("SELECT 1", f"s{number}"), 100_000)
    assert errors(client.exchange(raw.parse("SELECT 1", "more"), raw.SYNC)) == ["54000"]
    assert errors(client.exchange(raw.query("PREPARE more AS SELECT 1"))) == ["54000"]
    assert accepts(client, raw.parse("SELECT 1"), raw.bind(), raw.execute(), raw.SYNC)
    assert accepts(client, raw.query("DEALLOCATE s0"), raw.query("PREPARE more AS SELECT 1"))


@slow
def test_prepared_statements_by_memory(client):
    def prepare(number):
        return raw.parse(f"SELECT {number} /* {'x' * 8 * MEGABYTE} */", f"s{number}"), raw.SYNC

    assert count_until_refused(client, prepare, 70) >= 16
    assert accepts(client, raw.query("DEALLOCATE ALL"))
    assert accepts(client, *prepare(0))


@slow
def test_cursors_by_memory(capped):
    def declare(number):
        return [raw.query(f"DECLARE c{number} CURSOR FOR SELECT '{'x' * 4 * MEGABYTE}'")]

    with raw.RawClient(capped).log_in() as client:
        assert accepts(client, raw.query("BEGIN"))
        assert count_until_refused(client, declare, 130) >= 16
        assert accepts(client, raw.query("ROLLBACK; BEGIN"), *declare(0))


@slow
def test_savepoints(capped):
    with raw.RawClient(capped).log_in() as client:
        assert accepts(client, raw.query("BEGIN; SAVEPOINT first"))
        assert count_until_refused(client, lambda _: [raw.query("SAVEPOINT s;" * 1000)], 1000) >= 50
        assert accepts(client, raw.query("ROLLBACK TO first; SAVEPOINT s; COMMIT"))


def test_a_script_counts_once_for_all_that_it_prepares(capped):
    script = "".join(f"PREPARE s{number} AS SELECT {number};" for number in range(600))
    with capped.connect() as connection:
        connection.execute(f"{script} SELECT 1 /* {'x' * MEGABYTE} */")
        assert connection.execute("EXECUTE s599").fetchall() == [(599,)]


def assert_file_is_refused(server, path, wording):
    with server.connect() as connection:
        with pytest.raises(psycopg.errors.ProgramLimitExceeded, match=wording):
            connection.execute(f"SELECT * FROM read_files('{path}')")
        assert connection.execute("SELECT 1").fetchall() == [(1,)]


def test_a_parquet_footer(capped, tmp_path):
    length = 256 * MEGABYTE + 1
    with open(path := tmp_path / "footer.parquet", "wb") as file:
        file.write(b"PAR1")
        file.seek(4 + length)
        file.write(struct.pack("<I", length) + b"PAR1")
    assert_file_is_refused(capped, path, "footer is larger than the limit of 256 MB")


@slow
def test_a_parquet_page(capped, tmp_path):
    table = pa.table({"text": pa.repeat("x" * MEGABYTE, 1025)})
    options = {"use_dictionary": False, "write_statistics": False, "write_batch_size": 2000}
    pq.write_table(
        table, path := tmp_path / "page.parquet", compression="zstd", data_page_size=2**31 - 1, **options
    )
    assert_file_is_refused(capped, path, "larger than the limit of 1 GB")


def listed(template, count):
    return ", ".join(template.format(number) for number in range(1, count + 1))


def cube(key_count, aggregate_count):
    aggregates, keys = listed("min(n * {})", aggregate_count), listed("n + {}", key_count)
    return f"SELECT {aggregates} FROM t GROUP BY CUBE ({keys})"


@pytest.mark.parametrize(
    "sql",
    [cube(12, 3000), f"SELECT {listed('count(*) OVER (PARTITION BY n / {})', 2100)} FROM t"],
    ids=["grouping_sets", "windows"],
)
def test_a_short_text_for_a_huge_plan(capped, sql):
    with capped.connect() as connection:
        with pytest.raises(psycopg.errors.StatementTooComplex):
            connection.execute(f"WITH t AS (SELECT generate_series(1, 10) AS n) {sql}")
        assert connection.execute("SELECT 1").fetchall() == [(1,)]


@pytest.mark.parametrize(
    ("schema", "code"),
    [
        ("'a ' || repeat('b ', 200000)", "42704"),
        ("'a text ''$' || repeat('.a', 101) || ''''", "54001"),
        ("'a ' || repeat('array<', 101)", "54001"),
    ],
)
def test_a_long_declared_schema(capped, tmp_path, schema, code):
    """To join the words of the first one by one would take 40 GB."""
    (tmp_path / "t.json").write_text('{"a": 1}')
    with pytest.raises(psycopg.Error) as failure:
        capped.query(f"SELECT * FROM read_files('{tmp_path}/t.json', schema => {schema})")
    assert failure.value.sqlstate == code
