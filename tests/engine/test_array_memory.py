"""Arrays, however they are made, count against the statement's memory."""

import psycopg
import pytest


@pytest.mark.parametrize(
    "expression",
    [
        "array_fill(n, '{100000000}')",
        "array_fill(repeat('x', n * 100000), '{10000}')",
        "string_to_array(repeat('x', n * 10000000), NULL)",
        "array_fill(n, '{1000}')::char(1000000)[]",
        "array_to_string(array_fill(n, '{10000}'), repeat('x', 100000))",
    ],
)
def test_a_large_value_fails_only_its_statement(start_headgate, expression):
    server = start_headgate("--memory", "64MB")
    with pytest.raises(psycopg.errors.OutOfMemory):
        server.query(f"SELECT {expression} FROM generate_series(1, 2) AS n")
    assert server.query("SELECT cardinality(array_fill(0, '{1000,100}'))") == [(100_000,)]


def test_a_series_of_timestamps_that_never_advances_ends(start_headgate):
    server = start_headgate("--memory", "64MB")
    with pytest.raises(psycopg.errors.OutOfMemory):
        server.query("SELECT generate_series(timestamp '2023-01-30', '2024-01-01', '1 month -29 days')")
