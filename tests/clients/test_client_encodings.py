"""Text crosses the wire in the client's character set, wherever it is, just as with PostgreSQL."""

import struct

import pytest
from raw_client import COPY_DONE, SYNC, RawClient, bind, copy_data, describe, execute, parse, query

SINGLE_BYTE = [
    *(f"LATIN{number}" for number in range(1, 10)),
    *(f"ISO_8859_{number}" for number in range(5, 9)),
    *(f"WIN{number}" for number in (866, 874, *range(1250, 1259))),
    *("KOI8R", "KOI8U", "SQL_ASCII"),
]
DOUBLE_BYTE = ["EUC_CN", "EUC_KR", "GBK", "SJIS", "UHC"]
TEXT = 25


@pytest.fixture(scope="module")
def oracle(postgres):
    return postgres.create_database()


def assert_alike(endpoints, encoding, *messages):
    def transcript(endpoint):
        with RawClient(endpoint, wording="M").log_in(client_encoding=encoding) as client:
            return [client.parameters["client_encoding"], *client.exchange(*messages)]

    for ours, theirs in zip(*map(transcript, endpoints), strict=True):
        assert ours == theirs


@pytest.fixture
def endpoints(module_headgate, oracle):
    return module_headgate, oracle


def echo(data):
    """Shows what the server made of the bytes, and what it makes of that in turn."""
    return [bind(data, statement="echo") + execute(), SYNC]


ECHO = parse("SELECT convert_to($1, 'UTF8'), $1", "echo")


@pytest.mark.parametrize("encoding", SINGLE_BYTE)
def test_every_single_byte(endpoints, encoding):
    assert_alike(
        endpoints, encoding, ECHO, *(sent for byte in range(127, 256) for sent in echo(bytes([byte])))
    )


@pytest.mark.parametrize("encoding", DOUBLE_BYTE)
def test_pairs_of_bytes(endpoints, encoding):
    codes = [*range(0x8030, 0x10000, 89), 0xA2E8, 0xA3A7, 0x8754, 0x878A, 0xFA59, 0xFEE0, 0xC9A1, 0xF040]
    samples = [struct.pack("!H", code) for code in codes if code & 0xFF] + [b"\x80", b"\xb1"]
    characters = (
        query(f"SELECT chr({code})") for code in (0xA3, 0xA5, 0xB4, 0x20AC, 0x2116, 0x301C, 0xE000, 0x1F422)
    )
    assert_alike(endpoints, encoding, ECHO, *(sent for data in samples for sent in echo(data)), *characters)


def latin(text):
    return text.encode("latin1")


def text_array(*items):
    cells = (b"\xff" * 4 if item is None else struct.pack("!i", len(item)) + item for item in items)
    return struct.pack("!5i", 1, None in items, TEXT, len(items), 1) + b"".join(cells)


NESTED = """SELECT 'é', 'é'::name, ARRAY['né', NULL, '', 'à'], '{"é": 1}'::json, ARRAY['"é"'::jsonb],
    ROW(200, 'é'::text, NULL::text, ARRAY[ROW('ü'::text, 1.5)]), 'é'::bytea, 233, ARRAY[233] AS "café" """
SCENARIOS = {
    "values and names": [query(latin(NESTED))],
    "binary values": [parse(latin(NESTED)), bind(results=[1]), describe("P"), execute(), SYNC],
    "parameters": [
        parse("SELECT length($1::text), length(($2::text[])[3]), $3::jsonb, $4::bytea, $5::int", latin("é")),
        bind(
            *(b"\xe9", text_array(b"\xe9", None, b"\xe9\xe9"), b'\1"\xe9"', b"\xe9", b"\0\0\0\xe9"),
            statement=latin("é"),
            formats=[1],
        ),
        execute(),
        SYNC,
        query(latin('DEALLOCATE "é"')),
    ],
    "errors and notices": [query(latin("SELECT 'éé', où")), query(latin("DROP VIEW IF EXISTS où"))],
    "a value that the set lacks": [query("SELECT chr(8364)"), query("SELECT 1")],
    "a name that the set lacks": [query('SELECT 1 AS U&"\\20AC"')],
    "an error that the set lacks": [query('SELECT U&"\\20AC"')],
    "changes within one text": [
        query("SELECT chr(233); SET NAMES 'utf8'; SELECT chr(233); SET NAMES 'win1250'; SELECT chr(233)"),
        query("BEGIN; SET LOCAL client_encoding = utf8; SELECT chr(233)"),
        query("ROLLBACK; SELECT chr(233), pg_client_encoding()"),
        query("SET NAMES 'utf8'; SELECT missing"),
        query(latin("SELECT 'é'")),
    ],
    "COPY": [
        query(latin("CREATE TEMP TABLE t (é text[]); COPY t FROM STDIN (HEADER match, NULL 'ø')")),
        copy_data(latin("é\n{à}\nø\n")) + COPY_DONE,
        query(latin("COPY t TO STDOUT (HEADER, NULL 'ø'); COPY t TO STDOUT (ENCODING 'utf8')")),
        query("COPY t FROM STDIN binary; COPY t TO STDOUT binary"),
        copy_data(b"PGCOPY\n\xff\r\n\0" + bytes(8) + b"\0\1\0\0\0\x19" + text_array(b"\xfc")) + COPY_DONE,
    ],
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_latin1(endpoints, name):
    assert_alike(endpoints, "latin1", *SCENARIOS[name])
