"""No client can take the server far past --memory with its texts, plans, messages or what it keeps.
HEADGATE_SLOW_LIMITS=1 adds crowds of clients, and looks at the peak of resident memory."""

import os
import re
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clients import raw_client as raw
from harness.headgate import HeadgateServer
from harness.sanitizer import IS_SANITIZED

MEGABYTE = 1 << 20
OUT_OF_MEMORY = ["53200"]
slow = pytest.mark.skipif("HEADGATE_SLOW_LIMITS" not in os.environ, reason="needs HEADGATE_SLOW_LIMITS")


def serve(directory, megabytes, postgres):
    launcher = () if IS_SANITIZED else ("prlimit", f"--data={4096 * MEGABYTE}", "--cpu=120")
    with HeadgateServer(
        directory, "--memory", f"{megabytes}MB", "--threads", "2", launcher=launcher
    ) as server:
        server.attach("source", database := postgres.create_database())
        server.execute(
            "CREATE FOREIGN CATALOG relayed USING CONNECTION source_connection "
            f"OPTIONS (database '{database.dbname}', passthrough 'true')"
        )
        yield server


@pytest.fixture(scope="module")
def small(tmp_path_factory, postgres):
    yield from serve(tmp_path_factory.mktemp("small"), 32, postgres)


@pytest.fixture(params=["main", "relayed"])
def client(request, small):
    with raw.RawClient(small).log_in(database=request.param) as client:
        yield client


def errors(client, *messages):
    return [reply[2] for reply in client.exchange(*messages) if reply[0] == "E"]


def answer(client, sql):
    """The one value of a query."""
    (row,) = [reply[1] for reply in client.exchange(raw.query(sql)) if reply[0] == "D"]
    return row[6:].decode()


def listed(template, count, separator=", "):
    return separator.join(template.format(number) for number in range(1, count + 1))


def keep_until_refused(client, make_messages, most):
    for count in range(most):
        if found := errors(client, *make_messages(count)):
            assert found == OUT_OF_MEMORY
            return count
    raise AssertionError(f"all {most} were kept")


def test_a_message_with_no_room_is_answered_in_its_turn(client):
    value = b"x" * 20 * MEGABYTE
    replies = client.exchange(
        raw.query("SELECT 1"),
        *(raw.parse("SELECT length($1)"), raw.bind(value), raw.execute(), raw.SYNC),
        raw.query(b"SELECT 2 --" + value),
        *(raw.parse("SELECT length($1)"), raw.bind(value[:MEGABYTE]), raw.execute(), raw.SYNC),
    )
    assert "".join(reply[0] for reply in replies) == "TDCZ" + "1EZ" + "EZ" + "12DCZ"
    assert [reply[2] for reply in replies if reply[0] == "E"] == OUT_OF_MEMORY * 2
    assert replies[-3][1].endswith(str(MEGABYTE).encode())


def test_copy_data_with_no_room_fails_the_copy(client):
    assert errors(client, raw.query("CREATE TEMPORARY TABLE lines (line text)")) == []
    client.send(raw.query("COPY lines FROM STDIN"))
    client.receive_through("G")
    client.send(raw.copy_data(b"first\n", b"middle\n" * 3 * MEGABYTE, b"last\n"), raw.COPY_DONE)
    failure, _ = client.receive_through()
    assert failure[2] in ("53200", "57014")  # the second is how a source reports it
    assert answer(client, "SELECT count(*) FROM lines") == "0"


def test_a_session_leaves_others_room_to_prepare(small, client):
    def prepare(number):
        return raw.parse(f"SELECT {number} /* {'x' * 100_000} */", f"s{number}"), raw.SYNC

    assert keep_until_refused(client, prepare, 160) >= 20
    assert answer(client, "SELECT 1") == "1"
    with raw.RawClient(small).log_in() as other:
        assert errors(other, *prepare(0), *prepare(1), *prepare(2)) == []
    assert errors(client, raw.query("DEALLOCATE ALL"), *prepare(0)) == []


KEPT = {
    "cursors": lambda number: f"DECLARE c{number} CURSOR FOR SELECT '{'x' * 50_000}'",
    "savepoints": lambda _: "SAVEPOINT s;" * 100,
    "settings": lambda number: f"SET LOCAL large.v{number} = '{'x' * 200_000}'",
}


@pytest.mark.parametrize("kind", KEPT)
def test_what_a_transaction_keeps(small, kind):
    with raw.RawClient(small).log_in() as client:
        assert errors(client, raw.query("BEGIN")) == []
        assert keep_until_refused(client, lambda number: [raw.query(KEPT[kind](number))], 2000) >= 10
        assert errors(client, raw.query("ROLLBACK; BEGIN"), raw.query(KEPT[kind](0))) == []


HUGE = {
    "list": lambda scale: f"SELECT 1 IN ({'1,' * 100_000 * scale} 1)",
    "script": lambda scale: "SELECT 1;" * 60_000 * scale,
    "constants": lambda scale: f"SELECT {listed('repeat(chr(64 + {} % 9), 1000000)', 50 * scale)}",
    "columns": lambda scale: f"SELECT {listed('n + {}.5', 3000 * scale)} FROM generate_series(1, 5000) AS n",
    "array": lambda scale: f"SELECT '{{{'1,' * 750_000 * scale}1}}'::int[] IS NULL",
    "json": lambda scale: f"SELECT '[{'1,' * 750_000 * scale}1]'::jsonb IS NULL",
}


@pytest.mark.parametrize("kind", HUGE)
def test_a_statement_with_no_room(small, kind):
    with raw.RawClient(small, wording="H").log_in() as client:
        *_, failure, _ = client.exchange(raw.query(HUGE[kind](1)))
        assert failure[2] == "53200" and "--memory" in failure[-1]
        assert answer(client, f"SELECT 7 IN ({listed('{}', 10_000)})") == "t"


NESTED = "ROW(" * 27 + "'a b'" + ")" * 27
LONG_TEXTS = [
    NESTED,
    f"{NESTED}::text",
    f"concat({NESTED})",
    f"array_to_string(ARRAY[{NESTED}], '')",
    "to_json(repeat(chr(1), 3000000))",
    "jsonb_pretty((repeat('[', 2000) || repeat('1,', 20000) || '1' || repeat(']', 2000))::jsonb)",
    "('[' || repeat('1e100000,', 5000) || '1]')::jsonb IS NULL",
    "array_fill(1e-16000, ARRAY[20000])::text",
]


@pytest.mark.parametrize("expression", LONG_TEXTS, ids=range(len(LONG_TEXTS)))
def test_a_small_value_with_a_long_text(small, expression):
    with raw.RawClient(small).log_in() as client:
        assert errors(client, raw.query(f"SELECT {expression}")) == OUT_OF_MEMORY
        assert answer(client, f"SELECT length(to_json({NESTED})::text)") == str(27 * len('{"f1":}') + 5)


def test_a_setting_is_at_most_a_megabyte(small):
    assert small.query(f"SELECT length(set_config('a.b', repeat('x', {MEGABYTE}), true))") == [(MEGABYTE,)]
    with pytest.raises(psycopg.errors.ProgramLimitExceeded):
        small.query(f"SELECT set_config('a.b', repeat('x', {MEGABYTE + 1}), true)")


def write_long_footer(path, group_count):
    table = pa.table({f"c{number}": pa.array(range(group_count)) for number in range(200)})
    pq.write_table(
        table, path, row_group_size=1, write_statistics=False, use_dictionary=False, compression=None
    )
    return f"SELECT sum(c1) FROM read_files('{path}')"


@slow
def test_a_footer_with_no_room(small, tmp_path):
    with pytest.raises(psycopg.errors.OutOfMemory, match="footer of Parquet file"):
        small.query(write_long_footer(tmp_path / "long.parquet", 300))
    assert small.query(write_long_footer(tmp_path / "short.parquet", 10)) == [(45,)]


def test_a_row_from_a_source_with_no_room(small):
    def rows(megabytes):
        remote = f"SELECT repeat('x', LEAST(n, 1) * {megabytes * MEGABYTE}) t FROM generate_series(0, 4) n"
        source = f"remote_query('source_connection', database => 'postgres', query => $${remote}$$)"
        return f"SELECT sum(length(t)) FROM {source}"

    with pytest.raises(psycopg.errors.OutOfMemory, match="a row of 30 MB"):
        small.query(rows(30))
    assert small.query(rows(5)) == [(4 * 5 * MEGABYTE,)]


@slow
def test_a_row_from_mysql_with_no_room(small, mariadb):
    database = mariadb.create_database()
    database.execute("CREATE TABLE notes (t longtext)", "INSERT INTO notes VALUES (repeat('x', 4500000))")
    small.attach("my", database)
    sql = f"SET pushdown = false; SELECT sum(length(t)) FROM my.{database.dbname}.notes"
    with raw.RawClient(small).log_in() as client:
        assert answer(client, sql) == "4500000"
        database.execute("INSERT INTO notes VALUES (repeat('x', 16000000))")
        assert errors(client, raw.query(sql)) == OUT_OF_MEMORY


def test_a_line_of_a_delta_log_with_no_room(small, tmp_path):
    small.execute(f"CREATE TABLE logged LOCATION '{tmp_path}' AS SELECT 7 AS n")
    commit = tmp_path / "_delta_log" / f"{1:020}.json"
    commit.write_text('{"commitInfo": {"tags": [' + "1," * 100_000 + "1]}}")
    assert small.query("TABLE logged") == [(7,)]
    commit.with_stem(f"{2:020}").write_text('{"commitInfo": {"tags": [' + "1," * 1_000_000 + "1]}}")
    with pytest.raises(psycopg.errors.OutOfMemory, match="action 1: out of memory for a line"):
        small.query("TABLE logged")


@slow
def test_a_listing_with_no_room(small, tmp_path):
    (first := tmp_path / "0.csv").write_text("n\n1\n")
    for number in range(1, 60_000):
        os.link(first, tmp_path / f"{number:0200}.csv")
    with pytest.raises(psycopg.errors.OutOfMemory, match="list of files"):
        small.query(f"SELECT count(*) FROM read_files('{tmp_path}')")


def test_a_timeout_ends_the_wait_for_memory(small):
    with raw.RawClient(small).log_in() as sender, raw.RawClient(small).log_in() as client:
        sender.send(raw.query(b"SELECT 1 --" + b"x" * 4 * MEGABYTE)[:-MEGABYTE])  # keeps its room meanwhile
        assert errors(client, raw.query("SET statement_timeout = 100")) == []
        # Its fault is found, and comes before the timeout, unless it has to wait for the sender.
        faulty = raw.query(f"SELECT 1 1 IN ({'1,' * 30_000} 1)")
        assert any(errors(client, faulty) == ["57014"] for _ in range(10))


# Crowds.

LIMIT = 256


@pytest.fixture(scope="module")
def limited(tmp_path_factory, postgres):
    yield from serve(tmp_path_factory.mktemp("limited"), LIMIT, postgres)


def peak_megabytes(server):
    """Since the last call."""
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) // 1024
    Path(f"/proc/{server.pid}/clear_refs").write_text("5")
    return peak


def crowd(server, work, database="main", size=6):
    """What `work` gives for each client. All stay connected, and a bystander's small statements must work."""
    peak_megabytes(server)
    clients = [raw.RawClient(server).log_in(database=database) for _ in range(size)]
    with ThreadPoolExecutor(size) as pool:
        futures = [pool.submit(work, client) for client in clients]
        while True:
            with server.connect() as bystander:
                assert bystander.execute(SMALL, prepare=True).fetchall() == [(100,)]
            if not wait(futures, timeout=0.5).not_done:
                break
    peak = peak_megabytes(server)
    print(f"peak: {peak} MB")
    for client in clients:
        assert errors(client, raw.query("ROLLBACK; SELECT 1")) == []
        client.close()
    if not IS_SANITIZED:
        assert peak <= LIMIT * 1.2
    return [future.result() for future in futures]


def select_each(template, count):
    return f"SELECT {listed(template, count)} FROM {NUMBERS}"


def count_rows(template, count):
    return f"SELECT count(*) FROM (VALUES {listed(template, count)}) AS v"


SMALL = "SELECT count(DISTINCT n % 100) FROM generate_series(1, 1000) AS n"
NUMBERS = "generate_series(1, 10) AS n"
JOIN = "JOIN (VALUES (1), (2)) AS t{0} (m) ON t{0}.m = n"
BRANCHES = listed("SELECT n + {} AS m FROM " + NUMBERS, 1500, " UNION ALL ")
CROWDED = {kind: lambda kind=kind: HUGE[kind](10) for kind in HUGE} | {
    "names": lambda: f"SELECT {' OR '.join(['n = n'] * 45_000)} FROM {NUMBERS}",
    "string": lambda: f"SELECT length('{'x' * 15 * MEGABYTE}')",
    "commas": lambda: "SELECT 1 1; SELECT " + "," * 2_900_000,
    "windows": lambda: select_each("count(*) OVER (PARTITION BY n / {})", 1800),
    "cube": lambda: select_each("min(n * {})", 3) + f" GROUP BY CUBE ({listed('n + {}', 12)})",
    "distinct": lambda: select_each("count(DISTINCT n + {})", 1500),
    "subqueries": lambda: select_each("(SELECT max(m + {}) FROM generate_series(1, n) AS m)", 1500),
    "joins": lambda: f"SELECT count(*) FROM {NUMBERS} {listed(JOIN, 1000, ' ')}",
    "pushed": lambda: f"SELECT * FROM ({BRANCHES}) AS u WHERE {listed('m <> {}', 1500, ' AND ')}",
}


@slow
@pytest.mark.parametrize("kind", CROWDED)
def test_a_crowd_of_huge_statements(limited, kind):
    message = raw.query(CROWDED[kind]())
    outcomes = crowd(limited, lambda client: errors(client, message))
    assert all(found in ([], OUT_OF_MEMORY) or (kind, found) == ("commas", ["42601"]) for found in outcomes)


@slow
@pytest.mark.parametrize("database", ["main", "relayed"])
@pytest.mark.parametrize("megabytes", [50, 200])
def test_a_crowd_of_huge_messages(limited, database, megabytes):
    messages = raw.parse("SELECT length($1)"), raw.bind(b"x" * megabytes * MEGABYTE), raw.execute(), raw.SYNC
    joined = b"".join(messages)

    def send(client):
        client.socket.sendall(joined)
        return [reply[2] for reply in client.receive_through() if reply[0] == "E"]

    outcomes = crowd(limited, send, database)
    assert OUT_OF_MEMORY in outcomes and all(found in ([], OUT_OF_MEMORY) for found in outcomes)
    assert (send(raw.RawClient(limited).log_in(database=database)) == []) == (megabytes == 50)


@slow
@pytest.mark.parametrize("kind", KEPT)
def test_a_crowd_that_keeps_all_it_can(limited, kind):
    def keep(client):
        assert errors(client, raw.query("BEGIN")) == []
        return keep_until_refused(client, lambda number: [raw.query(KEPT[kind](number))], 999)

    crowd(limited, keep)


@slow
@pytest.mark.parametrize("database", ["main", "relayed"])
def test_a_crowd_that_prepares_all_it_can(limited, database):
    def prepare(number):
        return raw.parse(f"SELECT {number} /* {'x' * 100_000} */", f"s{number}"), raw.SYNC

    crowd(limited, lambda client: keep_until_refused(client, prepare, 999), database)


@slow
def test_a_crowd_of_long_footers(limited, tmp_path):
    message = raw.query(write_long_footer(tmp_path / "long.parquet", 600))
    assert all(
        found in ([], OUT_OF_MEMORY) for found in crowd(limited, lambda client: errors(client, message))
    )


USUAL = {
    "list": lambda: f"SELECT count(*) FROM {NUMBERS} WHERE n IN ({listed('{}', 100_000)})",
    "rows": lambda: count_rows("({0}, {0}.5, 'name {0}', true, NULL, 1, 2, 3)", 10_000),
    "columns": lambda: select_each("n + {}", 1600),
    "string": lambda: f"SELECT length('{'x' * 10 * MEGABYTE}')",
    "documents": lambda: count_rows("({}, '" + "x" * 500 + "')", 20_000),
}


@slow
@pytest.mark.parametrize("kind", USUAL)
def test_large_statements_that_users_bring(limited, kind):
    """Several at once take turns, but wait only so long, so on a busy machine some may be refused."""
    message = raw.query(USUAL[kind]())
    assert crowd(limited, lambda client: errors(client, message), size=1) == [[]]
    outcomes = crowd(limited, lambda client: errors(client, message), size=4)
    assert [] in outcomes and all(found in ([], OUT_OF_MEMORY) for found in outcomes)


@slow
def test_ninety_small_statements_queue(tmp_path):
    def count_distinct(client):
        return answer(client, "SELECT count(DISTINCT n::text) FROM generate_series(1, 50000) AS n")

    with HeadgateServer(tmp_path, "--memory", "128MB", "--result-cache", "0") as server:
        clients = [raw.RawClient(server).log_in() for _ in range(90)]
        with ThreadPoolExecutor(len(clients)) as pool:
            assert list(pool.map(count_distinct, clients)) == ["50000"] * 90


@slow
def test_a_million_constants_fit_in_a_gigabyte(tmp_path):
    with HeadgateServer(tmp_path, "--memory", "1GB") as server:
        assert server.query(count_rows("({0}, {0}, {0}, {0}, {0})", 240_000)) == [(240_000,)]
