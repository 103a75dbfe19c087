"""Seeded random documents, whole and broken, and random paths into them. Headgate and PostgreSQL must agree
on every value, in text and in binary, and on every error."""

import random

import pytest
from psycopg.pq import DiagnosticField

from harness.endpoint import text_rows

KEYS = ["a", "a", "b", "b", "aa", "0", "1", "", "é", "a key that is long"]
STEPS = [*"aab001129é", "aa", "-1", "-3", '""', '" 1"', "+0", "2147483648", "NULL"]
SCALARS = [
    *["null", "null", "true", "false", "0", "-0", "1", "1", "1.0", "1.00", "-1.5", "-1.55", "1e2", "100"],
    *["1.0001", "2.5E-3", "1e+40", "32768", "123456789012345678901234567890123456789012.5"],
    *['"a"', '"b"', '""', '"1"', r'"\u0061"', r'"\ud83d\ude00"', '"狐"', r'"\"\\\/\b\f\n\r\t\u001f"'],
    '"' + "long " * 60 + '"',
]
SPACES = ["", "", "", "", " ", "  ", "\n", "\t\r"]
DAMAGE = [*'[]{}:,"\\ -+.e01xé\f\x1a\x01', "", "", "true", "nul", r"\u", r"\ud800", r"\udc00", "[]", '"a":']


def random_document(generator, depth=3):
    def several(make):
        return ",".join(make() for _ in range(generator.choice([0, 1, 1, 2, 2, 3, 15 if depth == 1 else 4])))

    def spaced(text):
        return generator.choice(SPACES) + text + generator.choice(SPACES)

    def member():
        return spaced(f'"{generator.choice(KEYS)}"') + ":" + random_document(generator, depth - 1)

    kind = generator.random() if depth > 0 else 0
    if kind < 0.2:
        return spaced(generator.choice(SCALARS))
    if kind < 0.55:
        return spaced("[" + spaced(several(lambda: random_document(generator, depth - 1))) + "]")
    return spaced("{" + spaced(several(member)) + "}")


def damage(generator, text):
    for _ in range(generator.choice([1, 1, 2])):
        at = generator.randint(0, len(text))
        text = text[:at] + generator.choice(DAMAGE) + text[at + generator.choice([0, 1, 1, 3]) :]
    return text


@pytest.fixture
def documents(servers):
    generator = random.Random(16)
    rows = [
        (
            random_document(generator, generator.randint(1, 3)),
            random_document(generator, generator.randint(0, 2)),
            generator.choice(KEYS),
            str(generator.randint(-4, 4)),
            "{" + ",".join(generator.choices(STEPS, k=generator.randint(0, 3))) + "}",
        )
        for _ in range(250)
    ]
    servers.load("a text, b text, key text, n integer, path text", rows)
    return servers


def test_broken_documents(servers):
    generator = random.Random(17)
    texts = [damage(generator, random_document(generator, generator.randint(0, 2))) for _ in range(1000)]
    servers.load("a text", [(text,) for text in texts])
    servers.compare("a::json", "a::jsonb")


@pytest.mark.parametrize("kind", ["json", "jsonb"])
def test_reading(documents, kind):
    a = f"a::{kind}"
    documents.compare(
        *[a, f"{a} -> key", f"{a} ->> key", f"{a} -> n", f"{a} ->> n"],
        *[f"{a} #> path::text[]", f"{a} #>> path::text[]", f"{kind}_extract_path({a}, key, abs(n)::text)"],
        *[f"{kind}_typeof({a})", f"{kind}_array_length({a})", f"{kind}_strip_nulls({a})"],
    )


@pytest.mark.parametrize("kind", ["json", "jsonb"])
def test_sets_and_records(documents, kind):
    a = f"a::{kind}"
    calls = [
        *[f"{kind}_{name}({a}) AS r" for name in ["each", "each_text", "object_keys"]],
        *[f"{kind}_{name}({a}) AS r" for name in ["array_elements", "array_elements_text"]],
        f'{kind}_to_record({a}) AS r (a text, b json, aa jsonb, "0" numeric)',
        f"{kind}_to_record({a}) AS r (aa text[])",
        f"{kind}_to_recordset({a}) AS r (a text, b jsonb)",
    ]
    documents.compare(*(f"(SELECT json_agg(r) FROM {call})" for call in calls))


@pytest.mark.parametrize("kind", ["json", "jsonb"])
def test_building(documents, kind):
    documents.compare(
        f"{kind}_build_array(a::json, b::jsonb, a, n / 3.0, path::text[])",
        f"{kind}_build_object(key, a::json, n, b, 'a', ROW(n, key))",
        f"{kind}_object(path::text[])",
    )


def test_editing(documents):
    a, b, path = "a::jsonb", "b::jsonb", "path::text[]"
    documents.compare(
        *[f"{a} || {b}", f"{a} - key", f"{a} - n", f"{a} - {path}", f"{a} #- {path}", f"jsonb_pretty({a})"],
        *[f"jsonb_set({a}, {path}, {b}, n > 0)", f"jsonb_insert({a}, {path}, {b}, n > 0)"],
    )


def test_comparing(documents):
    a, b, path = "a::jsonb", "b::jsonb", "path::text[]"
    documents.compare(
        *[f"{a} @> {b}", f"{a} <@ {b}", f"{a} @> jsonb_strip_nulls({a})", f"{a} || {b} @> {b}", f"{a} < {b}"],
        *[f"{a} ? key", f"{a} ?| {path}", f"{a} ?& {path}", f"{b}::smallint", f"{b}::real", f"{b}::boolean"],
    )
    documents.compare_order(a)
    documents.compare_order(b)


@pytest.mark.parametrize(("oid", "binary"), [(114, b' {"b":1, "a":2}'), (3802, b'\x01 {"b":1, "a":2}')])
def test_binary_input(servers, oid, binary):
    for sent in [binary, binary[:-1], binary + b"\xff", b"\x02[]", b""]:
        ours, theirs = (
            connection.pgconn.exec_params(b"SELECT $1::text", [sent], [oid], [1])
            for connection in (servers.ours, servers.theirs)
        )
        # PostgreSQL calls an unknown version an internal error: see docs/differences.md.
        expected = theirs.error_field(DiagnosticField.SQLSTATE)
        assert ours.error_field(DiagnosticField.SQLSTATE) == (b"22P03" if expected == b"XX000" else expected)
        assert text_rows(ours) == text_rows(theirs)
