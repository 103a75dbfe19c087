"""The mathematical and string functions give PostgreSQL's values and errors for seeded random arguments."""

import itertools
import random

import pytest

from differential.test_values_against_postgres import random_decimal, random_text

SPECIAL_NUMERICS = [
    "NaN",
    "Infinity",
    "-Infinity",
    "0",
    "0.000",
    "1",
    "1.00",
    "-1",
    "0.5",
    "-0.5",
    "2",
    "-3",
    None,
]
ROUND_NUMERICS = [
    "0.9",
    "1.1",
    "0.89999",
    "1.10001",
    "1.001",
    "0.01",
    "10",
    "100",
    "1e30",
    "1e-30",
    "17",
    "-17",
    "6000",
    "-6001",
    "2147483648",
    "-2147483649",
]
FLOATS = [
    "NaN",
    "Infinity",
    "-Infinity",
    "0",
    "-0",
    "1",
    "-1",
    "0.5",
    "-0.5",
    "1e308",
    "-1e308",
    "5e-324",
    None,
]


def test_numeric_functions(servers):
    generator = random.Random(1)

    def number():
        precision = generator.choice([2, 4, 12, 25, 60])
        return random_decimal(generator, precision, generator.randint(0, precision + 3))

    pairs = [(number(), number()) for _ in range(1000)]
    servers.load("a numeric, b numeric", pairs)
    servers.compare("scale(a)", "min_scale(a)", "trim_scale(a)", "gcd(a, b)", "lcm(a, b)", "factorial(id)")
    servers.compare("width_bucket(a % 10, -abs(b % 9) - 1, 7.5, id + 1)")


def test_buckets_of_scaled_numerics(servers):
    generator = random.Random(7)
    servers.load(
        "a numeric(9,2), b numeric(6,0)",
        [(random_decimal(generator, 5, 2), random_decimal(generator, 3, 0)) for _ in range(500)],
    )
    servers.compare(
        "width_bucket(a, b, 99.999, id + 1)",
        "width_bucket(a, -100, 100, 20)",
        "width_bucket(a, 1e13, b, 2000000000)",
    )


def test_numeric_powers_and_logarithms(servers):
    """The digits are even-handed: in a result that is all but halfway, PostgreSQL's last one may be wrong."""
    generator = random.Random(6)

    def number():
        digits = generator.choice([2, 4, 12, 25, 60])
        return f"{generator.randint(-(10**digits), 10**digits)}e-{generator.randint(0, digits + 3)}"

    servers.load("a numeric, b numeric", [(number(), number()) for _ in range(2000)])
    positive = "nullif(abs(a), 0)"
    servers.compare(
        *[f"ln({positive})", f"log({positive})", "ln(1 + a % 0.2)", "exp(a % 50)", "exp(a % 5000)"],
        *[f"log(nullif({positive}, 1), nullif(abs(b), 0))", f"{positive} ^ (b % 7)", f"{positive} ^ 0.5"],
        *["nullif(a, 0) ^ (id % 41 - 20)", "(1 + a % 0.01) ^ (id * 7)", "(1 + a % 1e-9) ^ (3e9 + id)"],
    )


def test_numeric_functions_at_special_values(servers):
    servers.load("a numeric, b numeric", itertools.product(SPECIAL_NUMERICS + ROUND_NUMERICS, repeat=2))
    servers.compare("a ^ b", "log(a, b)", "gcd(a, b)", "lcm(a, b)", "width_bucket(a, b, 1, 7)")
    servers.compare("CASE WHEN b = 2 THEN concat_ws(' ', scale(a), min_scale(a), trim_scale(a)) END")
    servers.compare(*(f"CASE WHEN b = 2 THEN {name}(a) END" for name in ["ln", "log10", "exp"]))


def test_float_functions(servers):
    generator = random.Random(2)
    numbers = [
        *FLOATS,
        *(str(angle) for angle in range(-720, 721, 15)),
        *(repr(generator.uniform(-1, 1)) for _ in range(200)),
    ]
    servers.load(
        "a double precision, b double precision",
        [*((a, generator.choice(numbers)) for a in numbers), *itertools.product(FLOATS, repeat=2)],
    )
    circular = ["sin", "cos", "tan", "cot", "asin", "acos", "atan"]
    others = ["sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "cbrt", "degrees", "radians"]
    servers.compare(*(f"{name}(a)" for name in circular + [name + "d" for name in circular] + others))
    servers.compare("sind(atan(a) * 400)", "tand(atan(a) * 400)", "atan2(a, b)", "atan2d(a, b)", "a ^ b")
    servers.compare("width_bucket(a, b, 0.75, 10)", "width_bucket(a, -1e308, b, 2147483647)")


def test_integer_divisors_and_multiples(servers):
    numbers = [0, 1, -1, 12, -18, 46341, 2**31 - 1, -(2**31), 2**62, -(2**63)]
    servers.load("a bigint, b bigint", itertools.product([*map(str, numbers), None], repeat=2))
    servers.compare(
        "gcd(a, b)", "lcm(a, b)", "gcd(a::int, b::int)", "lcm(a::int, b::int)", "to_hex(a)", "to_hex(a::int)"
    )


def test_text_functions(servers):
    generator = random.Random(3)
    alphabet = [*"aAb1 _'\"\\.éÉǅ狐😀\u0301ﬁ", "select", "int"]
    numbers = [
        "0",
        "1",
        "2",
        "3",
        "7",
        "-1",
        "55296",
        "1114111",
        "1114112",
        "2147483647",
        "-2147483648",
        None,
    ]
    rows = [
        (random_text(generator, alphabet, 20), random_text(generator, alphabet, 6), generator.choice(numbers))
        for _ in range(400)
    ]
    servers.load("a text, b text, n integer", [*rows, (None, "a", "1"), ("a", None, "1")])
    servers.compare(
        *[
            "ascii(a)",
            "chr(n)",
            "bit_length(a)",
            "initcap(a)",
            "translate(a, b, 'xé')",
            "translate(a, 'aé a', b)",
        ],
        *[
            "overlay(a PLACING b FROM n)",
            "overlay(a PLACING b FROM id % 5 + 1 FOR n)",
            "quote_ident(b)",
            "quote_literal(a)",
        ],
        *["quote_nullable(a)", "quote_nullable(n)", "parse_ident(b)", "parse_ident(b, false)"],
        *[
            "normalize(a)",
            "normalize(a, NFD)",
            "normalize(a, NFKC)",
            "a IS NFKD NORMALIZED",
            "a IS NORMALIZED",
        ],
        "format('%s|%-9L|%*I', a, b, id % 21 - 10, b)",
    )


@pytest.mark.parametrize(
    ("expression", "parts"),
    [
        (
            "format(a, 'é', 3, NULL, -4)",
            ["%", "%", "%", "%s", "s", "s", "I", "L", "1$", "2$", "0", "5", "-", "*", "é", "$"],
        ),
        (
            "unistr(a)",
            ["\\", r"\u", r"\+00", r"\U0001", "0061", "f600", "0000", r"\d83d", r"\de00", "\\\\", "é"],
        ),
        ("decode(a, 'base64')", ["YWJj", "YQ", "Zm8", "/+", "=", "==", "\n", "é"]),
        ("decode(a, 'hex')", ["00", "fF", "1", " ", "g"]),
        ("decode(a, 'escape')", ["\\", "\\\\", r"\377", "400", "x", "é"]),
        ("parse_ident(a)", ["Ab", "É", '"x Y"', '""', '"', ".", ".", " ", "1", "$"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_small_languages(servers, expression, parts):
    generator = random.Random(expression)
    servers.load("a text", [(random_text(generator, parts, 7),) for _ in range(500)])
    servers.compare(expression)


def test_bytea_functions(servers):
    generator = random.Random(4)
    octets = ["00", "00", "61", "5c", "25", "25", "5f", "80", "c3a9", "ff"]
    rows = [
        (
            r"\x" + random_text(generator, octets, 130),
            r"\x" + random_text(generator, octets, 5),
            str(generator.randint(-1, 12)),
        )
        for _ in range(300)
    ]
    servers.load("a bytea, b bytea, n integer", [*rows, (None, None, None)])
    servers.compare(*(f"encode(a, '{name}')" for name in ["hex", "Base64", "escape"]))
    servers.compare(
        *(f"{name}(a)" for name in ["md5", "sha224", "sha256", "sha384", "sha512", "bit_count", "bit_length"])
    )
    servers.compare(
        "get_byte(a, n)",
        "get_bit(a, n)",
        "set_byte(a, n, id * 7)",
        "set_bit(a, n, id % 3)",
        "overlay(a PLACING b FROM n)",
    )
    servers.compare(
        "a LIKE b",
        "a NOT LIKE b ESCAPE '\\x80'",
        "convert_from(b, 'utf-8')",
        "length(b, 'UTF8')",
        "convert(b, 'SQL_ASCII', 'UTF8')",
    )


def test_every_byte_of_every_character_set(servers):
    names = [
        *(f"LATIN{number}" for number in range(1, 10)),
        *(f"ISO_8859_{number}" for number in range(5, 9)),
    ]
    names += ["KOI8R", "KOI8U", *(f"WIN{number}" for number in [866, 874, *range(1250, 1259)])]
    servers.load(
        "name text, a bytea", [(name, rf"\x{byte:02x}") for name in names for byte in range(127, 256)]
    )
    servers.compare("convert_from(a, name) || convert_to(convert_from(a, name), name)::text")


@pytest.mark.parametrize("collation", ["C", "und-x-icu", "de-x-icu", "sv-SE-x-icu", "tr-x-icu"])
def test_collations(servers, collation):
    generator = random.Random(5)
    servers.load("a text", [(random_text(generator, "aAäÄbßiIıİzZΣσ1 -'e\u0301é", 12),) for _ in range(1000)])
    collated = f'(a COLLATE "{collation}")'
    servers.compare(f"upper{collated}", f"lower{collated}", f"initcap{collated}", f"{collated} ILIKE '%Iä%'")
    servers.compare_order(collated)
