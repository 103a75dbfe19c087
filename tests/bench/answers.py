"""Compares Headgate's answers with those of another engine."""

import csv
import functools
import io
import itertools
import math
import re
from decimal import Decimal

NULL = "(null)"


def ask_psql(endpoint, sql, **overrides):
    """The line of column names and then the rows, as psql prints them."""
    finished = endpoint.psql("--csv", f"--pset=null={NULL}", f"--command={sql}", **overrides)
    if finished.returncode != 0:
        raise RuntimeError(finished.stderr)
    return list(csv.reader(io.StringIO(finished.stdout)))


def ask_duckdb(connection, sql):
    rows = connection.execute(sql).fetchall()
    return [[NULL if value is None else value for value in row] for row in rows]


def as_text(rows):
    return [[NULL if value is None else str(value) for value in row] for row in rows]


def is_half_rounded_up(text, expected):
    """Whether `text` is one more, in its last decimal, than a float rounded to as many. An exact half
    rounds away from zero, but the float that stands for it may be just short of it."""
    exact, rounded = Decimal(text), Decimal(repr(expected))
    places = exact.as_tuple().exponent
    return exact.is_finite() and places < 0 and exact - rounded == Decimal(1).scaleb(places).copy_sign(exact)


def values_agree(text, expected, rounds=False):
    """Exactly, but for a float: DuckDB divides and averages decimals in floating point."""
    if text != NULL and isinstance(expected, float):
        return math.isclose(float(text), expected, rel_tol=1e-11) or (
            rounds and is_half_rounded_up(text, expected)
        )
    if text != NULL and isinstance(expected, Decimal):
        return Decimal(text) == expected
    return text == str(expected)


def split_ending(sql):
    """The query up to its LIMIT, the keys of its last ORDER BY (or ""), and the LIMIT."""
    body, limit = re.fullmatch(
        r"(.*?)(\s+LIMIT \d+(?: OFFSET \d+)?)?\s*;?\s*", sql, re.DOTALL | re.IGNORECASE
    ).groups("")
    *before, keys = re.split(r"ORDER\s+BY", body, flags=re.IGNORECASE)
    return body, keys if before and keys.count("(") == keys.count(")") else "", limit


def ordering_columns(sql, names):
    """The positions of the result's columns that the query orders by. Ties do not change their values."""
    keys = re.findall(r"(?:^|,)\s*(\w+)\s*(?:ASC|DESC)?\s*(?=,|$)", split_ending(sql)[1], re.IGNORECASE)
    return [position for position, name in enumerate(names) if name in keys and names.count(name) == 1]


def totally_ordered(sql, column_count):
    """The query with all its columns added to its last ORDER BY, so that ties leave only one right answer."""
    body, keys, limit = split_ending(sql)
    positions = ", ".join(str(position + 1) for position in range(column_count))
    return f"{body}{', ' if keys else ' ORDER BY '}{positions}{limit}"


def difference(name, actual, expected, rounds=False):
    """Describes the first way in which the rows differ, or gives None. `rounds`: the query calls round."""
    agree = functools.partial(values_agree, rounds=rounds)
    pairs = itertools.zip_longest(actual, expected, fillvalue=[])
    for number, (row, expected_row) in enumerate(pairs, start=1):
        if len(row) != len(expected_row) or not all(map(agree, row, expected_row)):
            return f"{name}: line {number} is {row}, not {expected_row}"
    return None


def difference_from_duckdb(name, sql, headgate, connection):
    sql = totally_ordered(sql, len(connection.sql(sql).columns))
    _, *rows = ask_psql(headgate, sql)
    return difference(name, rows, ask_duckdb(connection, sql))


def count_columns(oracle, sql):
    with oracle.connect() as connection:
        cursor = connection.execute(f"SELECT * FROM ({sql.rstrip().rstrip(';')}) AS query LIMIT 0")
        return len(cursor.description)
