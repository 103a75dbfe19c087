"""Reads a .test file into records, and writes records back."""

import itertools
import re
from dataclasses import dataclass, field

SEPARATOR = "----"
LABELS = {"postgresql", "headgate", "unoptimized"}
QUERY_OPTIONS = {"nosort", "rowsort", "names", "types"}


@dataclass
class Record:
    """The lines between two blank ones."""

    line_number: int
    preamble: list[str]  # comments and conditions
    header: str = ""  # empty if there are only comments
    body: list[str] = field(default_factory=list)
    expected: list[str] | None = None

    @property
    def kind(self):
        return self.header.partition(" ")[0]

    @property
    def sql(self):
        return "\n".join(self.body)

    @property
    def options(self):
        return [word for word in self.header.split() if word in QUERY_OPTIONS]

    @property
    def column_letters(self):
        return next((word for word in self.header.split()[1:2] if word.isupper()), "")

    @property
    def error(self):
        """The SQLSTATE that is expected and some text of its message, or None."""
        found = re.fullmatch(r"(?:query|statement) error ([0-9A-Z]{5}) ?(.*)", self.header)
        return found and found.groups()

    @property
    def conditions(self):
        return [tuple(line.split()) for line in self.preamble if not line.startswith("#")]

    def applies_to(self, labels):
        return all((label in labels) == (word == "onlyif") for word, label in self.conditions)

    def is_well_formed(self):
        if any(len(condition) != 2 or condition[1] not in LABELS for condition in self.conditions):
            return False
        if self.header == "" or self.kind == "table":
            return self.expected is None
        if self.error or self.header == "statement ok":
            return bool(self.body) and not self.expected
        known = {"query", self.column_letters} | QUERY_OPTIONS
        return self.kind == "query" and bool(self.body) and set(self.header.split()) <= known

    def lines(self):
        result = [] if self.expected is None else [SEPARATOR, *self.expected]
        return [*self.preamble, *filter(None, [self.header]), *self.body, *result]


def parse_record(line_number, lines):
    preamble = list(itertools.takewhile(lambda line: line.startswith(("#", "onlyif ", "skipif ")), lines))
    header, *body = lines[len(preamble) :] or [""]
    if SEPARATOR not in body:
        return Record(line_number, preamble, header, body)
    at = body.index(SEPARATOR)
    return Record(line_number, preamble, header, body[:at], body[at + 1 :])


def read_records(path):
    records = []
    numbered = enumerate(path.read_text().split("\n"), start=1)
    for is_blank, group in itertools.groupby(numbered, key=lambda pair: pair[1] == ""):
        if not is_blank:
            numbers, lines = zip(*group, strict=True)
            records.append(parse_record(numbers[0], lines))
    for record in records:
        if not record.is_well_formed():
            raise ValueError(f"{path}:{record.line_number}: not a valid record: {record.header}")
    return records


def write_records(path, records):
    path.write_text("\n\n".join("\n".join(record.lines()) for record in records) + "\n")


def format_value(text):
    if text is None:
        return "NULL"
    return text.replace("\t", r"\t").replace("\n", r"\n").replace("\r", r"\r") or "(empty)"


def parse_value(text):
    if text == "NULL":
        return None
    return "" if text == "(empty)" else text.replace(r"\t", "\t").replace(r"\n", "\n").replace(r"\r", "\r")
