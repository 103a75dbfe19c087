"""Dates, times and intervals in binary, and in bulk, against PostgreSQL."""

import random
import struct

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.endpoint import text_rows

VALUES = [
    ("date", "1999-01-08"),
    ("date", "4714-11-24 BC"),
    ("date", "-infinity"),
    ("time", "24:00:00"),
    ("timestamp", "1969-12-31 23:59:59.999999"),
    ("timestamp", "infinity"),
    ("timestamptz", "2024-07-01 12:00+05:30"),
    ("interval", "-1 year 2 days -03:04:05.6"),
]


def echo_binary(connection, type_name, binary):
    """Sends a parameter in binary, and gets it back in binary beside its text."""
    oid = psycopg.postgres.types[type_name].oid
    return connection.pgconn.exec_params(b"SELECT $1, $1::text", [binary], [oid], [1], result_format=1)


@pytest.mark.parametrize(("type_name", "text"), VALUES)
def test_binary_form(module_headgate, postgres, type_name, text):
    with postgres.maintenance.connect() as oracle, module_headgate.connect() as connection:
        binary = oracle.execute(f"SELECT '{text}'::{type_name}", binary=True).pgresult.get_value(0, 0)
        expected = echo_binary(oracle, type_name, binary)
        actual = echo_binary(connection, type_name, binary)
        assert (actual.get_value(0, 0), actual.get_value(0, 1)) == (binary, expected.get_value(0, 1))


@pytest.mark.parametrize(
    ("type_name", "binary"),
    [
        ("date", struct.pack("!i", 2**31 - 2)),
        ("time", struct.pack("!q", -1)),
        ("timestamp", struct.pack("!q", -(2**62))),
    ],
    ids=["date", "time", "timestamp"],
)
def test_binary_value_out_of_range(module_headgate, postgres, type_name, binary):
    for server in (postgres.maintenance, module_headgate):
        with server.connect() as connection:
            result = echo_binary(connection, type_name, binary)
            assert result.error_field(psycopg.pq.DiagnosticField.SQLSTATE) == b"22008"


@pytest.mark.parametrize("zone", ["UTC", "America/Sao_Paulo", "Australia/Lord_Howe"])
def test_many_dates(headgate, postgres, tmp_path, zone):
    """Whole batches take the vectorized paths, which the few rows of a SQL test hardly enter."""
    days = random.Random(1).sample(range(-700_000, 700_000), 3000) + list(range(6000, 9000))
    pq.write_table(pa.table({"n": pa.array(days, pa.int32())}), tmp_path / "days.parquet")
    headgate.add_parquet_table("days", tmp_path / "days.parquet")
    query = """
        SELECT day, extract(year FROM day), extract(quarter FROM day), extract(month FROM day),
               extract(day FROM day), extract(week FROM day), day - interval '36 hours',
               day + interval '13 months', day::timestamptz + interval '1 day', date_trunc('week', day),
               date_part('julian', day + n * interval '1.1 ms'), n * interval '1 mon 1 day 1 s' / 7
        FROM (SELECT n, date '2000-01-01' + n AS day FROM days) AS dates
        WHERE n % 5 <> 0
        ORDER BY n"""

    def answer(server, *setup):
        with server.connect() as connection:
            for statement in (f"SET TIME ZONE '{zone}'", *setup):
                connection.execute(statement)
            return text_rows(connection.execute(query).pgresult)

    table = f"CREATE TEMPORARY TABLE days AS SELECT unnest(ARRAY{days}) AS n"
    assert answer(headgate) == answer(postgres.maintenance, table)
