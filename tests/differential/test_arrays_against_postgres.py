"""Seeded random arrays, well formed or not, go to Headgate and to PostgreSQL as columns and as parameters.
The two must agree on every value, in text and in binary, and on every error."""

import math
import random
import re
import struct

import psycopg
import pytest

ELEMENTS = {
    "int2": ["0", "1", "2", "-32768", "32767"],
    "int4": ["0", "1", "2", "3", "-1", "2147483647", "-2147483648"],
    "int8": ["0", "1", "-1", "256", "9223372036854775807", "-9223372036854775808"],
    "float8": ["0", "-0", "1.5", "-2", "NaN", "Infinity", "1e300"],
    "numeric": ["0", "1.5", "1.50", "-1.5", "NaN", "1e45", "0.001", "15"],
    "bool": ["t", "f"],
    "text": ["", "a", "a ", "NULL", "é", 'q"\\', "{,}", "sixteen letters!", "sixteen letters! and more"],
    "bpchar": ["", " ", "a", "a ", "b"],
    "bytea": ["\\x", "\\x00", "\\x0000", "\\x0001", "\\xff"],
    "date": ["2000-01-01", "1999-12-31", "0044-03-15 BC", "infinity"],
    "interval": ["0", "1 mon", "30 days", "-1 hour"],
    "uuid": ["0" * 32, "f" * 32, "8" + "0" * 31],
    "jsonb": ["1", "1.0", "null", '"a"', "[]", '{"a": [1, 2]}'],
}

# Of two arrays, A and B, a possible element, X, and two small integers.
EXPRESSIONS = [
    *["A", "A::text", "A::text[]", "A::varchar(2)[]", "ROW(A, X)", "ARRAY[ROW(X, i), ROW(X, j)]"],
    *["A = B", "A < B", "A @> B", "A <@ B", "A && B", "X = ANY (A)", "X <> ALL (A)", "X < ALL (A)"],
    *["A || B", "A || X", "X || A", "ARRAY[A, B]", "ARRAY[A, A]", "ARRAY[X, X]"],
    *["(A)[i]", "(A)[i][j]", "array_fill(X, ARRAY[i, j])"],
    # In binary, PostgreSQL marks a slice as having nulls if the array that it came from had any.
    *["(A)[i:j]::text", "(A)[:i][j:]::text", "trim_array(A, i)::text"],
    *["array_dims(A)", "array_ndims(A)", "cardinality(A)"],
    *["array_lower(A, i)", "array_upper(A, i)", "array_length(A, i)", "array_to_string(A, '|', '?')"],
    *["array_position(A, X)", "array_position(A, X, i)", "array_positions(A, X)"],
    *["array_remove(A, X)", "array_replace(A, X, (B)[1])", "width_bucket(X, A)"],
]


def random_literal(generator, elements):
    def contents(lengths):
        if lengths:
            return "{" + ",".join(contents(lengths[1:]) for _ in range(lengths[0])) + "}"
        escaped = generator.choice(elements).replace("\\", "\\\\").replace('"', '\\"')
        return "NULL" if generator.random() < 0.1 else f'"{escaped}"'

    lengths = generator.choice([[0], [1], [1], [2], [2], [3], [12], [12], [1, 2], [2, 2], [3, 1], [2, 1, 2]])
    bounds = ""
    if math.prod(lengths) > 0 and generator.random() < 0.25:
        lowers = [generator.randint(-1, 2) for _ in lengths]
        pairs = zip(lowers, lengths, strict=True)
        bounds = "".join(f"[{lower}:{lower + length - 1}]" for lower, length in pairs) + "="
    return bounds + contents(lengths)


def random_row(generator, elements):
    row = [
        random_literal(generator, elements),
        random_literal(generator, elements),
        generator.choice(elements),
    ]
    row += [str(generator.randint(-1, 3)) for _ in range(2)]
    return [None if generator.random() < 0.06 else value for value in row]


@pytest.mark.parametrize("element", ELEMENTS)
def test_functions(servers, element):
    generator = random.Random(element)
    rows = [random_row(generator, ELEMENTS[element]) for _ in range(50)]
    servers.load("a text, b text, x text, i integer, j integer", rows)
    operands = {"A": f"a::{element}[]", "B": f"b::{element}[]", "X": f"x::{element}"}
    servers.compare(*(re.sub(r"\b[ABX]\b", lambda name: operands[name[0]], text) for text in EXPRESSIONS))
    servers.compare_order(operands["A"])
    servers.compare_order(f"ROW({operands['X']}, {operands['B']})")


def echo(connection, oid, parameter, is_binary):
    """What the server makes of a parameter of that type."""
    result = connection.pgconn.exec_params(b"SELECT $1", [parameter], [oid], [is_binary])
    fields = psycopg.pq.DiagnosticField
    return result.get_value(0, 0) if result.ntuples else result.error_field(fields.SQLSTATE)


def damage(generator, whole, replacements):
    at = generator.randrange(len(whole))
    return whole[:at] + generator.choice([b"", *replacements]) + whole[at + generator.randint(0, 1) :]


def test_damaged_text(servers):
    generator = random.Random(1)
    oid = psycopg.postgres.types["text"].array_oid
    replacements = [character.encode() for character in '{}",\\ []:=1-x']
    for _ in range(3000):
        literal = random_literal(generator, ["a", "b c", "\\", "null"]).encode()
        literal = damage(generator, literal.replace(b'"', generator.choice([b'"', b"", b" "])), replacements)
        assert echo(servers.ours, oid, literal, 0) == echo(servers.theirs, oid, literal, 0), literal


@pytest.mark.parametrize("element", ELEMENTS)
def test_binary_parameters(servers, element):
    generator = random.Random(element)
    oid = psycopg.postgres.types[element].array_oid
    for _ in range(100):
        literal = random_literal(generator, ELEMENTS[element])
        result = servers.theirs.execute(f"SELECT %s::{element}[]", [literal], binary=True).pgresult
        whole = bytes(result.get_value(0, 0))
        damaged = [damage(generator, whole, [b"\0", b"\1", b"\xff"])] if element in ("int4", "bytea") else []
        for form in [whole, *damaged]:
            assert echo(servers.ours, oid, form, 1) == echo(servers.theirs, oid, form, 1), form


def test_a_claimed_size_takes_no_memory(servers):
    claim = struct.pack(">5i", 1, 0, 23, 100_000_000, 1)
    assert echo(servers.ours, 1007, claim, 1) == echo(servers.theirs, 1007, claim, 1) == b"08P01"


def test_a_driver_sends_and_reads_lists(headgate):
    lists = [[1, None, 3], [["a", "b,"], ['"', None]], [1.5], [b"\0"], [True]]
    with headgate.connect() as connection:
        for placeholder, binary in [("%t", False), ("%b", True)]:
            for sent in lists:
                cast = "::text[]" if isinstance(sent[0], list) else ""
                assert connection.execute(
                    f"SELECT {placeholder}{cast}", [sent], binary=binary
                ).fetchone() == (sent,)
            sql = f"SELECT count(*) FROM generate_series(1, 5000) AS n WHERE n = ANY ({placeholder})"
            assert connection.execute(sql, [list(range(0, 9000, 10))]).fetchone() == (500,)
