"""Compares Headgate's answers with those of another engine."""

import csv
import io
import itertools
import math
from decimal import Decimal

NULL = "(null)"
# Where ORDER BY leaves ties, the column that it sorts by.
PARTLY_ORDERED = {"q11": 1}


def ask_psql(endpoint, sql, **overrides):
    """The line of column names and then the rows, as psql prints them."""
    finished = endpoint.psql("--csv", f"--pset=null={NULL}", f"--command={sql}", **overrides)
    if finished.returncode != 0:
        raise RuntimeError(finished.stderr)
    return list(csv.reader(io.StringIO(finished.stdout)))


def ask_duckdb(connection, sql):
    rows = connection.execute(sql).fetchall()
    return [[NULL if value is None else value for value in row] for row in rows]


def values_agree(text, expected):
    """Exactly, but for a float: DuckDB divides and averages decimals in floating point."""
    if text != NULL and isinstance(expected, float):
        return math.isclose(float(text), expected, rel_tol=1e-11)
    if text != NULL and isinstance(expected, Decimal):
        return Decimal(text) == expected
    return text == str(expected)


def with_ties_sorted(name, rows):
    if name not in PARTLY_ORDERED:
        return rows
    ties = itertools.groupby(rows, key=lambda row: row[PARTLY_ORDERED[name]])
    return [row for _, tied in ties for row in sorted(tied, key=lambda row: str(row[0]))]


def difference(name, actual, expected):
    """Describes the first way in which the rows differ, or gives None."""
    pairs = itertools.zip_longest(
        with_ties_sorted(name, actual), with_ties_sorted(name, expected), fillvalue=[]
    )
    for number, (row, expected_row) in enumerate(pairs, start=1):
        if len(row) != len(expected_row) or not all(map(values_agree, row, expected_row)):
            return f"{name}: line {number} is {row}, not {expected_row}"
    return None
