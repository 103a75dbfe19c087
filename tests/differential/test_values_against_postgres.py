"""Seeded random values go through the same expressions on Headgate and on PostgreSQL, which must
agree on every value, in text and in binary, and on every error."""

import math
import random
import struct

import pytest

from harness.paired import cells


def random_decimal(generator, precision, scale):
    """Favours the digits that make for carries, ties and trailing zeros."""
    alphabet = generator.choice(["0123456789", "0123456789", "09", "9", "05", "0001"])
    digits = "".join(generator.choices(alphabet, k=generator.randint(1, precision))).rjust(scale + 1, "0")
    point = len(digits) - scale
    return generator.choice(["", "-"]) + digits[:point] + ("." + digits[point:] if scale else "")


NUMERIC_EXPRESSIONS = [
    *[
        "a",
        "a + b",
        "a - b",
        "a * b",
        "a * b * a - b",
        "a / b",
        "a % b",
        "div(a, b)",
        "-a",
        "abs(a)",
        "sign(a)",
    ],
    *[
        "round(a)",
        "round(a, 1)",
        "round(a, 30)",
        "round(a, id % 9 - 4)",
        "trunc(a, 2)",
        "floor(a)",
        "ceil(a)",
    ],
    *[
        "sqrt(abs(a))",
        "a::numeric(12,1)",
        "a::numeric(38,10)",
        "a::numeric(60,-2)",
        "a::integer",
        "a::bigint",
    ],
    *["a::real", "a::float8", "a::text", "a < b", "a = round(a, 1)"],
]


@pytest.mark.parametrize(
    ("left", "right"),
    [((4, 2), (2, 0)), ((15, 2), (9, 6)), ((18, 0), (18, 18)), ((38, 4), (38, 30))],
    ids=str,
)
def test_scaled_numerics(servers, left, right):
    generator = random.Random(str((left, right)))
    rows = [(random_decimal(generator, *left), random_decimal(generator, *right)) for _ in range(150)]
    servers.load(f"a numeric({left[0]},{left[1]}), b numeric({right[0]},{right[1]})", [*rows, (None, "0")])
    servers.compare(*NUMERIC_EXPRESSIONS)


def test_general_numerics(servers):
    generator = random.Random(1)

    def number():
        if generator.random() < 0.05:
            return generator.choice(["NaN", "Infinity", "-Infinity", "0", None])
        precision = generator.choice([3, 12, 25, 40, 90])
        return random_decimal(generator, precision, generator.randint(0, precision + 5))

    servers.load("a numeric, b numeric", [(number(), number()) for _ in range(300)])
    servers.compare(*NUMERIC_EXPRESSIONS)
    servers.compare_order("a")


def test_integers(servers):
    generator = random.Random(2)

    def number(bits):
        limit = 2 ** generator.choice([3, bits // 2, bits - 1])
        return str(
            generator.choice([-limit, limit - 1, *(generator.randrange(-limit, limit) for _ in range(4))])
        )

    servers.load("a smallint, b integer, c bigint", [(number(16), number(32), number(64)) for _ in range(60)])
    pairs = [("a", "a"), ("a", "b"), ("b", "b"), ("c", "b"), ("c", "c")]
    servers.compare(*(f"{left} {operator} {right}" for left, right in pairs for operator in "+-*/%&#"))
    servers.compare("a << b", "b >> a", "c << a", "c::integer", "c::real", "c::float8", "b::numeric(7,2)")


@pytest.mark.parametrize(
    ("sql_type", "code", "exponents"), [("real", "f", 37), ("double precision", "d", 300)]
)
def test_float_text(servers, sql_type, code, exponents):
    generator = random.Random(3)
    numbers = [struct.unpack(code, generator.randbytes(struct.calcsize(code)))[0] for _ in range(20000)]
    # Short decimals are the ones that can lie exactly between two floats.
    numbers += [float(f"{digits}e{exponent}") for digits in range(1, 500) for exponent in range(-6, 30)]
    numbers += [2.0**exponent for exponent in range(-3 * exponents, 3 * exponents)]
    servers.load(f"a {sql_type}", [(repr(number),) for number in numbers if math.isfinite(number)])
    servers.compare("a", f"a::text::{sql_type}", "a::numeric", "round(a)", "a::float8")
    servers.compare_order("a")


def random_text(generator, alphabet, longest):
    return "".join(generator.choices(alphabet, k=generator.randint(0, generator.choice([4, longest]))))


def test_like(servers):
    generator = random.Random(4)
    parts = ["a", "a", "b", "é", "É", "狐", "%", "%", "%", "_", r"\%", r"\_", "ab", "aab"]
    rows = [
        (random_text(generator, "aaabbéÉ狐%_", 150), random_text(generator, parts, 8)) for _ in range(5000)
    ]
    servers.load("a text, b text", rows)
    servers.compare("a LIKE b", "a NOT ILIKE b", "a LIKE b ESCAPE ''", "a LIKE b || 'a' ESCAPE 'é'")
    servers.compare(*(f"a LIKE '{pattern}'" for _, pattern in rows[:60]))


def test_like_at_every_offset(servers):
    """The search goes in blocks of 64 bytes, and reads on into whatever follows a text."""
    ends = ["needle", "needle.", "needl", "e"]
    servers.load("a text", [("." * offset + end,) for offset in range(200) for end in ends])
    servers.compare("a LIKE '%needle%'", "a LIKE '%n%'", "a LIKE '%ne_dle_%'", "a LIKE '%.n%dl%e%'")


def test_string_functions(servers):
    generator = random.Random(5)
    rows = [
        (
            random_text(generator, "aab é狐😀", 30),
            random_text(generator, "ab é", 2),
            str(generator.randint(-8, 20)),
        )
        for _ in range(2000)
    ]
    servers.load("a text, b text, n integer", rows)
    servers.compare(
        *["length(a)", "reverse(a)", "upper(a)", "a || b", "strpos(a, b)", "starts_with(a, b)", "md5(a)"],
        *["substr(a, n)", "substr(a, n, id % 15)", "left(a, n)", "right(a, n)", "repeat(b, n)"],
        *["btrim(a)", "ltrim(a, b)", "rtrim(a, b)", "lpad(a, n, b)", "rpad(a, n, b)", "replace(a, b, 'éé')"],
        *["split_part(a, b, n % 3 * 2 + 1)", "concat_ws(b, a, n, a)", "a::character(13)", "a::varchar(13)"],
    )
    servers.compare_order("a::character(3)")


def test_case_of_every_character(servers):
    codes = [code for code in range(1, 0x1F000) if not 0xD800 <= code <= 0xDFFF]
    servers.load("a text", [("".join(map(chr, codes[at : at + 16])),) for at in range(0, len(codes), 16)])
    servers.compare("upper(a)", "lower(a)")


@pytest.mark.parametrize(
    ("sql_type", "texts"),
    [
        ("numeric", ["0.00", "-12345.678", "1e-9", "1e40", "9" * 50 + "." + "1" * 41, "NaN", "-Infinity"]),
        ("boolean", ["t", "f"]),
        ("smallint", ["-32768"]),
        ("integer", ["-2147483648"]),
        ("bigint", ["-9223372036854775808"]),
        ("real", ["0.1", "-Infinity"]),
        ("double precision", ["0.1", "NaN"]),
        ("name", ["añadir una palabra"]),
        ("bytea", [r"\x00ff"]),
        ("uuid", ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]),
    ],
)
def test_binary_input(servers, sql_type, texts):
    """What PostgreSQL sends in binary, Headgate reads as the same value."""
    for text in texts:
        sql = f"SELECT '{text}'::{sql_type}"
        oid, binary = cells(servers.theirs, sql, binary=True)
        result = servers.ours.pgconn.exec_params(b"SELECT $1", binary, [oid], [1])
        assert (result.ftype(0), [result.get_value(0, 0)]) == cells(servers.theirs, sql, binary=False)
