"""The same table and the same expressions on Headgate and on PostgreSQL, compared row by row."""

from types import SimpleNamespace

import psycopg

from harness.endpoint import text_rows
from harness.sqllogic.tables import Table


class Servers:
    """One table, `t`, on both servers. Its rows are numbered by the column `id`."""

    def __init__(self, ours, theirs, path):
        self.ours, self.theirs, self.path = ours, theirs, path
        self.rows = []

    def load(self, columns, rows):
        self.rows = list(rows)
        table = Table(SimpleNamespace(header=f"table t (id integer, {columns})", body=[]))
        table.rows = [[str(number), *row] for number, row in enumerate(self.rows)]
        table.create_on_postgresql(self.theirs)
        table.create_on_headgate(self.ours, self.path)

    def compare(self, *expressions):
        for expression in expressions:
            self._compare_rows(expression, 0, len(self.rows))

    def _compare_rows(self, expression, start, end):
        """A range that fails is halved, until each failure stands alone."""
        sql = f"SELECT {expression} FROM t WHERE id >= {start} AND id < {end} ORDER BY id"
        actual, expected = outcome(self.ours, sql), outcome(self.theirs, sql)
        if end - start == 1:
            assert actual == expected, f"{expression} of {self.rows[start]}: {actual}, not {expected}"
        elif actual != expected or expected.sqlstate:
            middle = (start + end) // 2
            self._compare_rows(expression, start, middle)
            self._compare_rows(expression, middle, end)
            assert actual.sqlstate and expected.sqlstate, f"only in a batch: {sql}"

    def compare_order(self, column):
        sql = f"SELECT min(id), count(*) FROM t GROUP BY {column} ORDER BY {column}"
        assert self.ours.execute(sql).fetchall() == self.theirs.execute(sql).fetchall()


def cells(connection, sql, binary):
    result = connection.execute(sql.encode(), binary=binary).pgresult
    return result.ftype(0), [result.get_value(row, 0) for row in range(result.ntuples)]


def outcome(connection, sql):
    try:
        text, binary = cells(connection, sql, False), cells(connection, sql, True)
    except psycopg.DatabaseError as error:
        return SimpleNamespace(sqlstate=error.sqlstate, message=error.diag.message_primary[:400])
    return SimpleNamespace(sqlstate=None, text=text, binary=binary)


def assert_same(databases, sql, spill_threshold=None):
    """For results too long to show whole: only the first row that differs is. With a threshold, Headgate
    runs the query a second time under that."""
    server, oracle = databases
    expected = oracle.query_text(sql)
    assert expected, sql
    assert_rows(server.query_text(sql), expected, sql)
    if spill_threshold:
        with server.connect() as connection:
            connection.execute(f"SET spill_threshold = {spill_threshold}")
            assert_rows(text_rows(connection.execute(sql).pgresult), expected, f"spilled, {sql}")


def assert_rows(actual, expected, sql):
    assert len(actual) == len(expected), f"{len(actual)} rows, not {len(expected)}: {sql}"
    for row, wanted in zip(actual, expected, strict=True):
        assert row == wanted, f"{row}, not {wanted}: {sql}"
