"""DataRow and CopyData messages are PostgreSQL's byte for byte, from every form of vector."""

import datetime
import random
import string
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from raw_client import SYNC, RawClient, bind, execute, parse, query

from harness.headgate import HeadgateServer, instruction_sets

ROW_COUNT = 5000


def around_powers_of_ten(digits):
    edges = [sign * (10**power + step) for power in range(digits) for step in (-1, 0, 1) for sign in (1, -1)]
    chance = random.Random(digits)
    return edges + [
        chance.randrange(1 - 10**power, 10**power) for power in range(1, digits) for _ in range(40)
    ]


def decimals(precision, scale):
    values = [Decimal(f"{number}e-{scale}") for number in around_powers_of_ten(precision)]
    return f"numeric({precision}, {scale})", pa.decimal128(precision, scale), values


DATES = [datetime.date.min, datetime.date.max] + [
    datetime.date.fromordinal(day) for day in range(1, 3652059, 3001)
]
TEXTS = ["", "żółw🐢", *(string.ascii_letters[:length] * 2 for length in range(1, 40)), "long " * 1000]
TEXTS += ["x" * length + special + "y" * 3 for special in '\\\t\n\r",' for length in range(0, 36, 5)]
COLUMNS = [
    ("smallint", pa.int16(), [*around_powers_of_ten(5), -(2**15), 2**15 - 1]),
    ("integer", pa.int32(), [*around_powers_of_ten(10), -(2**31), 2**31 - 1]),
    ("bigint", pa.int64(), [*around_powers_of_ten(19), -(2**63), 2**63 - 1]),
    *(decimals(12, scale) for scale in (0, 1, 2, 4, 5, 7, 8)),
    decimals(18, 3),
    decimals(38, 3),
    ("boolean", pa.bool_(), [True, False]),
    ("double precision", pa.float64(), [0.0, -1.5, 1e300, 1 / 3]),
    ("date", pa.date32(), DATES),
    (
        "timestamp",
        pa.timestamp("us"),
        [datetime.datetime(1969, 12, 31, 23, 59, 59, 5), datetime.datetime(2024, 2, 29)],
    ),
    ("text", pa.string(), TEXTS),
    ("bytea", pa.binary(), [text.encode() for text in TEXTS] + [b"\0\xff"]),
]


@pytest.fixture(scope="module")
def samples(postgres, tmp_path_factory):
    """A file and a database with a table that has each column twice: as it is, and with nulls."""
    columns = [("integer", pa.int32(), list(range(ROW_COUNT)))]
    for sql_type, arrow_type, values in COLUMNS:
        for choices in (values, [*values, None]):
            columns.append((sql_type, arrow_type, [choices[row % len(choices)] for row in range(ROW_COUNT)]))
    path = tmp_path_factory.mktemp("lake") / "samples.parquet"
    pq.write_table(
        pa.table({f"c{at}": pa.array(values, kind) for at, (_, kind, values) in enumerate(columns)}), path
    )

    oracle = postgres.create_database()
    oracle.execute(
        f"CREATE TABLE samples ({', '.join(f'c{at} {column[0]}' for at, column in enumerate(columns))})"
    )
    with oracle.connect() as connection, connection.cursor().copy("COPY samples FROM STDIN") as copy:
        for row in zip(*(values for _, _, values in columns), strict=True):
            copy.write_row(row)
    return path, oracle


@pytest.fixture(scope="module", params=instruction_sets())
def servers(request, samples, tmp_path_factory):
    path, oracle = samples
    environment = {"HEADGATE_INSTRUCTION_SET": request.param}
    with HeadgateServer(tmp_path_factory.mktemp("server"), environment=environment) as headgate:
        headgate.add_parquet_table("samples", path)
        yield headgate, oracle


def data_rows(endpoint, sql, result_format):
    with RawClient(endpoint).log_in() as client:
        replies = client.exchange(parse(sql), bind(results=[result_format]), execute(), SYNC)
    assert replies[-2][0] == "C", replies[-2]
    return sorted(reply[1] for reply in replies if reply[0] == "D")


@pytest.mark.parametrize("result_format", [0, 1], ids=["text", "binary"])
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM samples",
        "SELECT * FROM samples WHERE c0 % 7 = 0",
        "SELECT * FROM samples ORDER BY c0 DESC LIMIT 3000",
        "SELECT 7, -0.05, 'constant text', NULL::int, NULL::text, true, 'n'::name, 'c'::char(3) FROM samples",
        "SELECT 'infinity'::date, '0044-03-15 BC'::date, '10000-01-01'::date, '-infinity'::timestamp",
        "SELECT 'NaN'::numeric, '1 day 2 hours'::interval, '12:34:56'::time, 1.5::real, "
        "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid, '2024-01-01 00:00+02'::timestamptz",
        "SELECT '(70000,3)'::tid, '4000000000'::xid, 'q'::\"char\", 4000000000::oid, 'FF/1'::pg_lsn",
        "SELECT FROM samples",
    ],
)
def test_rows_are_those_of_postgresql(servers, sql, result_format):
    ours, theirs = (data_rows(server, sql, result_format) for server in servers)
    assert len(ours) == len(theirs)
    for our_row, their_row in zip(ours, theirs, strict=True):
        assert our_row == their_row


@pytest.mark.parametrize(
    "options", ["FORMAT text", "FORMAT csv", "FORMAT binary", "DELIMITER '-', NULL 'nothing at all'"]
)
def test_copied_rows_are_those_of_postgresql(servers, options):
    def copy(endpoint):
        with RawClient(endpoint).log_in() as client:
            return client.exchange(query(f"COPY (SELECT * FROM samples ORDER BY c0) TO STDOUT ({options})"))

    for ours, theirs in zip(*map(copy, servers), strict=True):
        assert ours == theirs
