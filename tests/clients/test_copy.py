"""COPY, message for message and word for word as in PostgreSQL."""

import random
import struct
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from raw_client import (
    COPY_DONE,
    FLUSH,
    SYNC,
    RawClient,
    bind,
    copy_data,
    describe,
    execute,
    message,
    parse,
    query,
    string,
)

from harness.endpoint import client_environment
from harness.headgate import BINARY
from harness.process import wait_until
from harness.sanitizer import IS_SANITIZED
from harness.usage import resident_bytes

SETUP = r"""
CREATE TEMP TABLE sample (id int, note text, "Price" numeric(6, 2));
INSERT INTO sample VALUES (1, 'plain', 1.5), (2, '', NULL), (NULL, E'a\tb\nc\rd\\e\b\f\013\001', -20),
    (4, 'say "hi", \N', 0), (5, 'żółw | ''x''', 9999.99), (6, NULL, 1), (7, '\.', 2), (8, 'none', 3);
CREATE TEMP TABLE target (id int, note varchar(5), day date DEFAULT '2020-01-02');
CREATE TEMP TABLE strict (id int NOT NULL, note text);
CREATE TEMP TABLE pair (a text, b text);
CREATE TEMP TABLE bare ()
"""
HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
TRAILER = b"\xff\xff"


@pytest.fixture(scope="module")
def oracle(postgres):
    return postgres.create_database()


def open_client(endpoint):
    client = RawClient(endpoint, wording="MHW").log_in()
    assert client.exchange(query(SETUP))[-2][0] == "C"
    return client


@pytest.fixture(scope="module")
def shared_clients(module_headgate, oracle):
    with open_client(module_headgate) as ours, open_client(oracle) as theirs:
        yield ours, theirs


def assert_alike(clients, *messages):
    """Leaves the tables as they were."""
    ours, theirs = (client.exchange(query("BEGIN"), *messages, query("ROLLBACK")) for client in clients)
    assert ours == theirs
    return ours


def load(statement, *chunks):
    table = statement.split()[1]
    return [query(statement), copy_data(*chunks), COPY_DONE, query(f"SELECT * FROM {table}")]


def binary_row(*fields):
    cells = (b"\xff" * 4 if field is None else struct.pack("!i", len(field)) + field for field in fields)
    return struct.pack("!h", len(fields)) + b"".join(cells)


@pytest.mark.parametrize(
    "statement",
    [
        "sample TO STDOUT",
        'sample ("Price", id) TO STDOUT (HEADER)',
        "pg_temp.sample TO STDOUT WITH DELIMITER '|' NULL 'none'",
        "sample TO STDOUT (DELIMITER E'\\001')",
        "sample TO STDOUT csv header",
        "sample (note) TO STDOUT (FORMAT csv)",
        "sample TO STDOUT (FORMAT csv, NULL 'none', DELIMITER '.', QUOTE '''', ESCAPE '\\', HEADER on)",
        "sample TO STDOUT (FORMAT csv, NULL '1', HEADER 0, FREEZE)",
        "sample TO STDOUT CSV HEADER FORCE QUOTE *",
        "sample TO STDOUT (FORMAT csv, FORCE_QUOTE (id))",
        "sample TO STDOUT (ENCODING 'latin2')",
        'sample TO STDOUT (FORMAT "binary")',
        "BINARY sample TO STDOUT",
        "pair TO STDOUT (FORMAT binary)",
        "pair TO STDOUT (FORMAT csv, HEADER)",
        "(SELECT FROM sample) TO STDOUT",
        "(SELECT FROM sample) TO STDOUT (FORMAT binary)",
        "(SELECT ARRAY['a b', NULL], ROW(1, 'x'), '\\x00'::bytea AS \"a,b\") TO STDOUT csv header",
        "(VALUES (1, 'a') UNION ALL TABLE strict) TO STDOUT",
        "(INSERT INTO target (id) VALUES (1), (2) RETURNING *) TO STDOUT csv",
        "(DELETE FROM sample) TO STDOUT",
        "(SELECT 1 INTO other) TO STDOUT",
        "(SELECT missing) TO STDOUT",
        "absent TO STDOUT",
        "sample (absent) TO STDOUT",
        "sample (sample) TO STDOUT",
        "sample (id, id) TO STDOUT",
        "sample (id) TO STDOUT (FORMAT csv, FORCE_QUOTE (note))",
        "sample TO STDOUT (FORMAT csv, FORCE_QUOTE (absent))",
        "(SELECT 1) TO STDOUT (FORMAT csv, FORCE_QUOTE (absent))",
        "(SELECT 1) TO STDOUT; SELECT 2; COPY (SELECT 3) TO STDOUT binary",
    ],
)
def test_copy_to(shared_clients, statement):
    assert_alike(shared_clients, query(f"COPY {statement}"))


@pytest.mark.parametrize("direction", ["TO STDOUT", "FROM STDIN"])
def test_options_are_checked(shared_clients, direction):
    options = """
        FORMAT xml / FORMAT 'CSV' / FORMAT / FORMAT csv, FORMAT csv / unheard_of / HEADER 2 /
        HEADER 'yes' / HEADER match / FREEZE maybe / DELIMITER / DELIMITER '' / DELIMITER 'ab' /
        DELIMITER 'é' / DELIMITER 'n' / DELIMITER E'\\n' / DELIMITER '\\' / NULL E'\\r' /
        NULL E'a\\tb' / QUOTE '"' / ESCAPE '"' / ENCODING 'klingon' / FORMAT binary, DELIMITER ',' /
        FORMAT binary, NULL '' / FORMAT binary, HEADER / FORMAT csv, QUOTE '' / FORMAT csv, QUOTE ',' /
        FORMAT csv, ESCAPE 'ab' / FORMAT csv, NULL '"' / FORCE_QUOTE * / FORCE_NULL (a) /
        FORCE_NOT_NULL (a) / FORMAT csv, FORCE_QUOTE a / FORMAT csv, FORCE_NULL * /
        FORMAT csv, FORCE_QUOTE * / FORMAT csv, FORCE_NULL (a) / FORMAT csv, FORCE_NOT_NULL (c) /
        FORMAT csv, FORCE_NULL (a, a)
    """
    for option in options.split("/"):
        assert_alike(shared_clients, query(f"COPY pair {direction} ({option.strip()})"), COPY_DONE)


ONE = struct.pack("!i", 1)
LOADS = {
    "text": ("target FROM STDIN", b"1\ta\\tb\t2024-02-29\n\\N\t\t\\N\n3\t\\x41\\102\\q\tepoch"),
    "defaults": ("target (note, id) FROM STDIN", b"a\t1\n"),
    "nothing": ("target FROM STDIN", b""),
    "no columns": ("bare FROM STDIN", b"\n\n"),
    "data for no columns": ("bare FROM STDIN", b"\nx\n"),
    "the marker": ("pair FROM STDIN", b"a\tb\r\n\\.\r\nignored \xff"),
    "csv": ("pair FROM STDIN csv header", b'x,y\r\n"a\r\nb",""""\r\n,""\r\n'),
    "forced": (
        "pair FROM STDIN (FORMAT csv, NULL 'no', FORCE_NULL (a), FORCE_NOT_NULL (b))",
        b'no,no\n"no","no"\n',
    ),
    "a header that matches": ("pair (b, a) FROM STDIN (HEADER match)", b"b\ta\n1\t2\n"),
    "a header that differs": ("pair FROM STDIN (FORMAT csv, HEADER match)", b"a,c\n"),
    "a short header": ("pair FROM STDIN (HEADER match)", b"a\n"),
    "a null in the header": ("pair FROM STDIN (HEADER match)", b"a\t\\N\n"),
    "no header": ("pair FROM STDIN (HEADER match)", b""),
    "where": ("target (id) FROM STDIN WHERE id > 1 AND day IS NOT NULL", b"1\n2\n\\N\n3\n"),
    "where false": ("target (id) FROM STDIN WHERE false", b"1\n2\n"),
    "where false, of bad data": ("target (id) FROM STDIN WHERE false", b"1\nx\n"),
    "a bad value": ("target FROM STDIN (FORMAT csv, HEADER)", b'-\n1,"a\nb",\n2,b,someday\n'),
    "a long value": ("target (note) FROM STDIN", "ż".encode() * 70),
    "a null that is refused": ("strict FROM STDIN", b"1\ta\n\\N\tb\nx\tc\n"),
    "bad UTF-8": ("pair FROM STDIN", b"a\tb\nc\t\xff\n"),
    "a zero byte": ("pair FROM STDIN", b"a\t\0\n"),
    "an escape that makes bad UTF-8": ("pair FROM STDIN", b"a\t\\377\n"),
    "a single-byte encoding": ("pair FROM STDIN (ENCODING 'win1252')", b"\x80\t\xe9\n"),
    "a byte with no meaning": ("pair FROM STDIN (ENCODING 'win1252')", b"a\tb\n\x81\t\n"),
    "a backslash inside a character": ("pair FROM STDIN (ENCODING 'sjis')", "表\tｿソ\n".encode("cp932")),
    "half a character": ("pair FROM STDIN (ENCODING 'sjis')", b"a\tb\nc\t\x95"),
    "binary": ("strict FROM STDIN binary", HEADER + binary_row(ONE, b"a") + binary_row(ONE, None) + TRAILER),
    "an extension and no trailer": (
        "strict FROM STDIN binary",
        HEADER[:-1] + b"\3abc" + binary_row(ONE, b""),
    ),
    "data after the trailer": ("strict FROM STDIN binary", HEADER + TRAILER + b"x"),
    "a wrong count": ("strict FROM STDIN binary", HEADER + binary_row(ONE)),
    "a long field": ("strict FROM STDIN binary", HEADER + binary_row(ONE + b"x", b"")),
    "a short field": ("strict FROM STDIN binary", HEADER + binary_row(b"x", b"")),
    "a negative size": ("strict FROM STDIN binary", HEADER + b"\0\2\xff\xff\xff\xfe"),
    "a binary null that is refused": ("strict FROM STDIN binary", HEADER + binary_row(None, b"")),
    "object identifiers": ("strict FROM STDIN binary", HEADER[:11] + b"\0\1\0\0" + bytes(4)),
    "critical flags": ("strict FROM STDIN binary", HEADER[:11] + b"\0\2\0\0" + bytes(4)),
    "an unknown column": ("pair (c) FROM STDIN", b""),
}


@pytest.mark.parametrize("name", LOADS)
def test_copy_from_whole_and_a_byte_at_a_time(shared_clients, name):
    statement, data = LOADS[name]
    assert_alike(shared_clients, *load(f"COPY {statement}", data))
    assert_alike(shared_clients, *load(f"COPY {statement}", *(bytes([byte]) for byte in data)))


def test_binary_data_may_be_cut_short_anywhere(shared_clients):
    data = HEADER[:-1] + b"\2ab" + binary_row(ONE, b"abc") + TRAILER
    for length in range(len(data)):
        assert_alike(shared_clients, *load("COPY strict FROM STDIN binary", data[:length]))


@pytest.mark.parametrize("options", ["FORMAT text, DELIMITER ','", "FORMAT csv", "FORMAT csv, ESCAPE '\\'"])
def test_random_data_is_split_as_postgresql_splits_it(shared_clients, options):
    chance = random.Random(options)
    pieces = ["a", "é", "x4", "01", "N", ".", "\\", "\\", '"', '"', "\\.", "\n", "\r", ",", "b" * 15]
    outcomes = set()
    for _ in range(300):
        ending = chance.choice(["\n", "\n", "\r\n", "\r"])
        fields = ["".join(chance.choices(pieces, k=chance.choice([0, 0, 1, 2, 4]))) for _ in range(6)]
        text = ending.join(f"{fields[at]},{fields[at + 1]}" for at in (0, 2, 4))
        data = (text + chance.choice(["", ending, ending + "\\." + ending, ending + "\\."])).encode()
        cut = chance.randrange(len(data))
        replies = assert_alike(
            shared_clients, *load(f"COPY pair FROM STDIN ({options})", data[:cut], data[cut:])
        )
        outcomes.add(replies[3][0])
    assert outcomes == {"C", "E"}


def run(sql):
    return [parse(sql), bind(), describe("P"), execute(limit=1)]


EXCHANGES = {
    "out, extended": [*run("COPY sample TO STDOUT"), describe("S"), SYNC],
    "in, extended": [*run("COPY pair FROM STDIN"), FLUSH + SYNC, copy_data(b"a\tb\n"), COPY_DONE, SYNC],
    "an error skips to Sync": [
        *run("COPY pair FROM STDIN"),
        copy_data(b"a\n", b"b\n"),
        COPY_DONE,
        *run(""),
        SYNC,
    ],
    "errors wait for Execute": [*run("COPY absent TO STDOUT"), SYNC],
    "failed by the client": [
        query("COPY pair FROM STDIN"),
        copy_data(b"a\tb\n"),
        message("f", string("oops")),
    ],
    "two in one text": [
        query("COPY pair FROM STDIN; COPY pair (a) FROM STDIN; COPY pair TO STDOUT; SELECT missing"),
        *[copy_data(b"a\tb\n" * 5000), COPY_DONE, copy_data(b"c\n"), COPY_DONE],
    ],
    "an error far into the data": load(
        "COPY strict FROM STDIN", b"1\ta\n" * 5000 + b"\\N\tb\n" + b"1\ta\n" * 5000
    ),
    "a line longer than many messages": load(
        "COPY pair FROM STDIN csv", b'a,"', *[b"x\n" * 4000] * 300, b'"\n'
    ),
    "read only": [query("SET TRANSACTION READ ONLY"), *load("COPY pair FROM STDIN", b"a\tb\n")],
}


@pytest.mark.parametrize("name", EXCHANGES)
def test_exchanges(shared_clients, name):
    assert_alike(shared_clients, *EXCHANGES[name])


def test_another_message_during_copy_from_ends_the_connection(module_headgate, oracle):
    def observe(endpoint):
        with open_client(endpoint) as client:
            return [reply[:5] for reply in client.exchange(query("COPY pair FROM STDIN"), query("SELECT 1"))]

    assert observe(module_headgate) == observe(oracle)


@pytest.mark.parametrize("how", ["cancel", "timeout"])
def test_copy_from_can_be_stopped(module_headgate, how):
    with open_client(module_headgate) as client:
        client.send(query(f"SET statement_timeout = {50 if how == 'timeout' else 0}; COPY pair FROM STDIN"))
        client.receive_through("G")
        if how == "cancel":
            client.cancel()
        wait_until(lambda: client.send(copy_data(b"a\tb\n")) or client.has_input(), "the error")
        assert client.receive_through()[0][:3] == ("E", "ERROR", "57014")
        assert client.exchange(query("COPY pair TO STDOUT"))[-2] == ("C", b"COPY 0\0")


def test_copy_to_can_be_cancelled(module_headgate):
    with RawClient(module_headgate).log_in() as client:
        client.send(query("COPY (SELECT generate_series(1, 10000000000)) TO STDOUT"))
        client.receive_through("d")
        client.cancel()
        assert client.receive_through()[-2] == ("E", "ERROR", "57014", None)
        assert [reply[0] for reply in client.exchange(query("SELECT 1"))] == list("TDCZ")


def test_the_binary_header_comes_first_when_several_workers_send(start_headgate, tmp_path):
    pq.write_table(pa.table({"n": range(50_000)}), tmp_path / "numbers.parquet", row_group_size=2000)
    server = start_headgate("--threads", "4")
    server.add_parquet_table("numbers", tmp_path / "numbers.parquet")
    with RawClient(server).log_in() as client:
        data = [body for kind, body in client.exchange(query("COPY numbers TO STDOUT binary")) if kind == "d"]
    assert data[0].startswith(HEADER)
    rows = [data[0].removeprefix(HEADER), *data[1:]]
    assert sorted(rows) == [*(binary_row(struct.pack("!q", n)) for n in range(50_000)), TRAILER]


def test_a_client_may_hang_up_and_the_server_stop_during_copy_from(headgate):
    for hangs_up in (True, False):
        client = open_client(headgate)
        client.send(query("SET statement_timeout = '1h'; COPY pair FROM STDIN"), copy_data(b"a\tb\n" * 5000))
        client.receive_through("G")
        if hangs_up:
            client.close()
    headgate.stop()
    with client:
        assert client.receive_through()[0][:3] == ("E", "FATAL", "57P01")


def test_memory_does_not_grow_with_the_data(headgate):
    line = b"1\t" + b"x" * 997 + b"\n"
    with open_client(headgate) as client:
        before = resident_bytes(headgate.pid)
        client.send(query("COPY strict FROM STDIN WHERE id > 1"))
        for _ in range(200):
            client.send(copy_data(line * 1000))
        client.send(COPY_DONE)
        assert client.receive_through()[-2] == ("C", b"COPY 0\0")
        rows = "SELECT n, repeat('x', 1000) FROM generate_series(1, 200000) n"
        assert client.exchange(query(f"COPY ({rows}) TO STDOUT"))[-2] == ("C", b"COPY 200000\0")
    assert IS_SANITIZED or resident_bytes(headgate.pid, peak=True) - before < 80e6


def test_views_and_foreign_tables_are_copied_out_but_not_into(headgate, postgres_database):
    postgres_database.execute("""CREATE TABLE people AS SELECT 1 AS "Id", 'Ann' AS name""")
    headgate.attach("pg", postgres_database)
    headgate.execute("CREATE VIEW names AS SELECT name FROM pg.public.people")
    copied = headgate.psql(
        "-c", "COPY names TO STDOUT", "-c", r'\copy "pg.public".people (name, id) to stdout csv'
    )
    assert (copied.stdout, copied.stderr) == ("Ann\nAnn,1\n", "")
    with RawClient(headgate).log_in() as client:
        assert client.exchange(query("COPY names FROM STDIN"))[0][2] == "42809"
        assert client.exchange(query("COPY pg.public.people FROM STDIN"))[0][2] == "0A000"


@pytest.mark.parametrize("place", ["TO PROGRAM 'true'", "FROM PROGRAM 'true'"])
def test_the_servers_programs_are_refused(shared_clients, place):
    refusal = shared_clients[0].exchange(query(f"COPY pair {place}"))[0]
    assert refusal[2] == "0A000"
    assert "on the server" in refusal[4]


def test_the_command_line_copies_through_its_own_input_and_output(tmp_path):
    script = "CREATE TEMP TABLE t (n int, s text); COPY t FROM STDIN csv; COPY t TO STDOUT"
    result = subprocess.run(
        [BINARY, "sql", "--csv", "--data", tmp_path / "data", script],
        input='1,"a\tb"\n2,\n',
        capture_output=True,
        text=True,
        env=client_environment(),
    )
    assert (result.stdout, result.stderr) == ("1\ta\\tb\n2\t\\N\n", "")
