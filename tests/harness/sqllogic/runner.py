"""Runs records in one session and compares what the server sends with what they expect."""

import dataclasses
import difflib
import re

import psycopg

from harness.endpoint import text_rows
from harness.sqllogic.records import format_value
from harness.sqllogic.tables import Table


def type_name(result, column):
    """The name in pg_type, with the modifier if there is one: "int4", "numeric(5,2)"."""
    oid = result.ftype(column)
    info = psycopg.postgres.types.get(oid)
    return info.get_type_display(oid=oid, fmod=result.fmod(column)) if info else str(oid)


def result_lines(result, options):
    columns = range(result.nfields)
    heading = []
    if "names" in options:
        heading.append("\t".join(result.fname(column).decode() for column in columns))
    if "types" in options:
        heading.append("\t".join(type_name(result, column) for column in columns))
    rows = ["\t".join(map(format_value, row)) or "(no columns)" for row in text_rows(result)]
    return heading + rows


def in_order(lines, options):
    """With rowsort, the order of rows does not matter, in the result or in the file."""
    heading = ("names" in options) + ("types" in options)
    return lines[:heading] + sorted(lines[heading:]) if "rowsort" in options else lines


def only_reads(record):
    changes = re.search(r"\b(insert|update|delete|into|set_config|pg_\w*advisory\w*)\b", record.sql, re.I)
    is_query = re.match(r"[\s(]*(select|with|values)\b", record.sql, re.I)
    return record.kind == "query" and not record.error and is_query and not changes


class Runner:
    def __init__(self, connection, labels, directory=None, runs=1):
        """`directory` is for the files of tables, on Headgate. Queries that only read run `runs` times."""
        self.connection = connection
        self.labels = labels
        self.directory = directory
        self.runs = runs
        # A record that repeats must not switch to the extended protocol.
        connection.prepare_threshold = None

    def check(self, records):
        """Returns the line number and a description of each record that fails."""
        failures = []
        for record in filter(self._applies, records):
            runs = self.runs if only_reads(record) else 1
            if problem := next(filter(None, (self._problem(record) for _ in range(runs))), None):
                failures.append((record.line_number, f"{record.header}\n{record.sql}\n{problem}"))
                if self.connection.closed or record.kind == "table":
                    break
        return failures

    def complete(self, record):
        """The record, changed to expect what this server does."""
        if not self._applies(record):
            return record
        outcome = self._run(record)
        if isinstance(outcome, psycopg.Error):
            if record.kind != "query" and not record.error:
                raise outcome
            keeps_header = record.error and record.error[0] == outcome.sqlstate
            header = record.header if keeps_header else f"{record.kind} error {outcome.sqlstate}"
            return dataclasses.replace(record, header=header, expected=None)
        if record.kind != "query" or record.error:
            return record
        letters = record.column_letters
        letters = letters if len(letters) == outcome.nfields else "T" * outcome.nfields
        header = " ".join(filter(None, ["query", letters, *record.options]))
        expected = in_order(result_lines(outcome, record.options), record.options)
        return dataclasses.replace(record, header=header, expected=expected)

    def _applies(self, record):
        return record.header and record.applies_to(self.labels)

    def _run(self, record):
        """Returns libpq's result, or the error."""
        try:
            if record.kind != "table":
                return self.connection.execute(record.sql).pgresult
            if "postgresql" in self.labels:
                return Table(record).create_on_postgresql(self.connection)
            path = self.directory / f"line_{record.line_number}.parquet"
            return Table(record).create_on_headgate(self.connection, path)
        except psycopg.Error as error:
            return error

    def _problem(self, record):
        outcome = self._run(record)
        if isinstance(outcome, psycopg.Error):
            if record.error and outcome.sqlstate == record.error[0] and record.error[1] in str(outcome):
                return None
            return f"failed with {outcome.sqlstate}: {outcome}"
        if record.error:
            return "did not fail"
        if record.kind != "query":
            return None
        if outcome.nfields != len(record.column_letters):
            return f"gave {outcome.nfields} columns"
        expected = in_order(record.expected or [], record.options)
        actual = in_order(result_lines(outcome, record.options), record.options)
        return "\n".join(difflib.unified_diff(expected, actual, "expected", "actual", lineterm=""))
