"""A statement, and what counts as the same answer to it."""

import math
from collections import Counter
from dataclasses import dataclass

from psycopg import pq

from harness.endpoint import text_rows

NOT_SUPPORTED = "0A000"
TIMED_OUT = "57014"
# Errors that depend on the values, of which a statement may hold several.
DATA_ERROR_CLASSES = ("22", "54", "0A")


@dataclass
class Statement:
    topic: str
    sql: str
    fixes_error: bool = (
        True  # it has at most one thing that can fail, so the order of evaluation cannot matter
    )
    is_ordered: bool = False  # its ORDER BY is total
    is_rough: bool = False  # its one column adds up floats


@dataclass
class Answer:
    sqlstate: str | None = None
    message: str = ""
    columns: tuple = ()
    rows: tuple = ()

    def __str__(self):
        return (
            f"{self.sqlstate} {self.message}" if self.sqlstate else f"{self.columns} {list(self.rows[:12])}"
        )


def columns_of(result):
    return tuple(
        (result.fname(at).decode(), result.ftype(at), result.fmod(at)) for at in range(result.nfields)
    )


def ask(connection, sql):
    result = connection.pgconn.exec_(sql.encode())
    if result.status != pq.ExecStatus.TUPLES_OK:
        sqlstate = result.error_field(pq.DiagnosticField.SQLSTATE)
        if sqlstate is None:
            raise ConnectionError(f"the connection was lost during: {sql}")
        return Answer(
            sqlstate.decode(), result.error_field(pq.DiagnosticField.MESSAGE_PRIMARY).decode(errors="replace")
        )
    return Answer(columns=columns_of(result), rows=tuple(text_rows(result)))


def described_columns(connection, sql):
    """Before planning. After it, PostgreSQL may show the modifier of the one CASE branch left."""
    connection.pgconn.prepare(b"", sql.encode())
    return columns_of(connection.pgconn.describe_prepared(b""))


def are_close(ours, theirs):
    def numbers(rows):
        return sorted(float(text) for (text,) in rows if text is not None)

    pairs = zip(numbers(ours), numbers(theirs), strict=False)
    return (len(ours), len(numbers(ours))) == (len(theirs), len(numbers(theirs))) and all(
        math.isclose(our, their, rel_tol=1e-6, abs_tol=1e-9) for our, their in pairs
    )


def agree(statement, ours, theirs):
    if ours.sqlstate or theirs.sqlstate:
        are_data_errors = all(
            str(answer.sqlstate).startswith(DATA_ERROR_CLASSES) for answer in (ours, theirs)
        )
        return ours.sqlstate == theirs.sqlstate or (are_data_errors and not statement.fixes_error)
    if ours.columns != theirs.columns:
        return False
    if statement.is_rough:
        return are_close(ours.rows, theirs.rows)
    return ours.rows == theirs.rows if statement.is_ordered else Counter(ours.rows) == Counter(theirs.rows)
