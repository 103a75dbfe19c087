"""The SQL tests check an error's code. This checks its wording and its position too."""

import psycopg
import pytest

from harness import ROOT
from harness.sqllogic.records import read_records
from harness.sqllogic.runner import Runner

FILES = sorted(
    path
    for area in ("binding", "queries")
    for path in (ROOT / "tests/sql" / area).glob("*.test")
    if any(record.error and not record.conditions for record in read_records(path))
)


def report(connection, sql):
    with pytest.raises(psycopg.Error) as raised:
        connection.execute(sql)
    return sql, raised.value.diag.message_primary, raised.value.diag.statement_position


def reports(endpoint, label, records, directory):
    with endpoint.connect() as connection:
        tables = [record for record in records if record.kind == "table"]
        assert Runner(connection, {label}, directory).check(tables) == []
        reported = []
        for record in records:
            if record.error and not record.conditions:
                reported.append(report(connection, record.sql))
            elif record.kind == "statement" and not record.conditions:
                connection.execute(record.sql)
        return reported


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_errors_read_as_in_postgres(headgate, postgres_database, tmp_path, path):
    records = read_records(path)
    expected = reports(postgres_database, "postgresql", records, tmp_path)
    assert expected
    assert reports(headgate, "headgate", records, tmp_path) == expected


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT totl FROM (SELECT 1 AS total) sums",
        "SELECT a.total FROM (SELECT 1) a, (SELECT 1 AS total) b",
        "SELECT 1 FROM (SELECT 1 AS total) a, (SELECT total) b",
        "SELECT 1 FROM (SELECT 1 AS total) a, (SELECT a.total) b",
        "SELECT unlike FROM (SELECT 1 AS total) sums",
        "SELECT 1 + true",
        "SELECT abs(true)",
    ],
)
def test_hints_read_as_in_postgres(module_headgate, postgres_database, sql):
    def hint(endpoint):
        with pytest.raises(psycopg.Error) as raised:
            endpoint.execute(sql)
        return raised.value.diag.message_hint

    assert hint(module_headgate) == hint(postgres_database)
