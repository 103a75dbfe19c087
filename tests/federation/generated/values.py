"""The awkward values, and the columns in which each source keeps them.

A kind is a family of types that the same expressions suit. Arithmetic on `small` cannot overflow, and sums of
`quarter`, which are floats, are exact in any order. The first values of a kind are the most common.
"""

from dataclasses import dataclass

LONG = "m" * 1100  # past the bytes that MySQL sorts on
VALUES = {
    "small": "1|2|0|3|5|-1|4|-7|24",
    "integer": "1|2|0|-1|7|24|2024|127|-128|255|32767|-32768|2147483647|-2147483648|4294967295|5000000000"
    "|9007199254740992|9007199254740993|9223372036854775807|-9223372036854775808",
    "numeric": "1|2|0|1.1|1.10|-2.5|0.1|0.3|7.00|2.5|0.005|1.234|99999999.99|0.0000000001|9007199254740993"
    "|9223372036854775808|18446744073709551615|123456789012345678901234567890.0123456789"
    "|NaN|Infinity|-Infinity",
    "float": "1|0|0.1|2.5|-1.5|0.3|0.30000000000000004|1.2345678|16777216|9007199254740992|1e30|1e-30"
    "|-0|NaN|Infinity|-Infinity",
    "quarter": "1|2|0.5|-1.25|2.5|0|100.75|NaN|Infinity",
    "text": "a|A|a |ä|b|ab|AB|ab |B|| |a\tb| a|é|É|e|ß|ss|€|Œ|z|Z|😀|😁|a😀|ǅİ|?|_|%|a%b|it's"
    f"|1|01|1.0|C:\\new|C:\new|tail\\|a*|[a]|{{d 'x'}}|$1|!|\"|NULL|{LONG}b|{LONG}a",
    "character": "a|A|ab|AB|ä|| a|a\t|b|abcde|😀|%",
    "boolean": "1|0",
    "bytea": r"\x61|\x41|\x6100|\x6120|\x|\x00|\xff|\x5c27|\xc3a4",
    "date": "2024-02-29|2024-03-10|2024-01-31|2023-12-31|2021-01-03|1970-01-01|1000-01-01|9999-12-31"
    "|0001-01-01|1582-10-10|0044-03-15 BC|12000-01-01|infinity|-infinity",
    "timestamp": "2024-02-29 00:00:00|2024-02-29 12:00:00|2024-03-10 02:30:00|2024-11-03 01:30:00"
    "|2024-02-29T09:00:00|2024-02-29 12:00:00.000|2024-01-31 23:59:59.999999|2023-12-31 23:59:59.5"
    "|1969-12-31 23:59:59.5|9999-12-31 23:59:59.999999|0044-03-15 12:00:00 BC|infinity|-infinity",
    "timestamptz": "2024-02-29 00:00:00|2024-02-29 12:00:00|2024-03-10 06:59:59|2024-03-10 07:30:00"
    "|2024-11-03 05:30:00|2024-11-03 06:30:00|2023-12-31 23:59:59.000001|1970-01-01 00:00:01"
    "|1883-01-01 00:00:00|2500-07-01 00:00:00|infinity|-infinity",
    "interval": "00:00:00|24:00:00|720:00:00|-00:00:01.5|25:30:00|838:59:59"
    "|1 day|1 mon|30 days|-1 day +02:00:00",
    "time": "00:00:00|12:30:00|08:15:30.25|23:59:59.999999|24:00:00",
    "jsonb": '{"a": 1}|{"a": "x", "b": null}|["a", "A"]|"a"|true|{"a": {"a": []}}|{}',
    "uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|00000000-0000-1000-8000-000000000002"
    "|00000001-0000-1000-8000-000000000001|ffffffff-ffff-4fff-bfff-ffffffffffff",
}
VALUES = {kind: text.split("|") for kind, text in VALUES.items()}
LABELS = ["b", "a", "Z", "ab"]  # of the enums, whose own order is not that of their text
PRICES = ["1.00", "2.00", "0.00", "1.10", "-2.50", "0.10", "7.00", "0.01", "99999999.99", "NaN"]
WHOLE_SECONDS = VALUES["timestamp"][:4]
# MySQL stores these, and they are read as NULL.
NON_DATES = ["0000-00-00", "2021-00-15", "2024-02-00", "2023-02-30"]


@dataclass
class Storage:
    """A column: how its source declares it, and the type that it has in a query."""

    name: str
    kind: str
    declared: str
    type: str
    values: list
    is_nullable: bool = True


def column(name, kind, declared, type=None, keep=lambda value: True, more=(), is_nullable=True):
    values = [value for value in VALUES[kind] if keep(value)]
    return Storage(name, kind, declared, type or declared, [*values[:3], *more, *values[3:]], is_nullable)


def nothing(value):
    return False


def is_finite(value):
    return not value.lower().endswith(("nan", "infinity")) and value != "-0"


def is_short(value):
    return len(value) <= 20


def between(least, most):
    return lambda value: is_finite(value) and least <= float(value) <= most


def is_integer_in(least, most):
    return lambda value: value.lstrip("-").isdigit() and least <= int(value) <= most


def bits(count):
    return is_integer_in(-(2 ** (count - 1)), 2 ** (count - 1) - 1)


def in_years(first, last):
    return lambda value: value[4] == "-" and "BC" not in value and first <= int(value[:4]) <= last


def fits(encoding):
    return lambda value: is_short(value) and value.encode(encoding, "ignore").decode(encoding) == value


def is_basic_plane(value):
    return is_short(value) and all(ord(character) < 0x10000 for character in value)


POSTGRES = [
    column("k", "small", "integer"),
    column("j", "small", "smallint", is_nullable=False),
    column("i2", "integer", "smallint", keep=bits(16)),
    column("i4", "integer", "integer", keep=bits(32)),
    column("i8", "integer", "bigint"),
    column("price", "numeric", "numeric(10,2)", keep=nothing, more=PRICES),
    column("free", "numeric", "numeric"),
    column("f4", "float", "real"),
    column("f8", "float", "double precision"),
    column("q", "quarter", "double precision"),
    column("s", "text", 'varchar(20) COLLATE "en-US-x-icu"', "varchar(20)", is_short),
    column("plain", "text", "text", is_nullable=False),
    column("blind", "text", "text COLLATE blind", "text", is_short),
    column("label", "text", "label", "text", nothing, LABELS),
    column("c", "character", 'char(5) COLLATE "en-US-x-icu"', "char(5)"),
    column("b", "boolean", "boolean"),
    column("raw", "bytea", "bytea"),
    column("d", "date", "date"),
    column("ts", "timestamp", "timestamp"),
    column("tz", "timestamptz", "timestamptz"),
    column("span", "interval", "interval"),
    column("clock", "time", "time"),
    column("u", "uuid", "uuid"),
    column("document", "jsonb", "jsonb"),
]
MARIADB = [
    column("k", "small", "INT", "integer"),
    column("j", "small", "TINYINT(1)", "smallint", is_nullable=False),
    column("i4", "integer", "INT", "integer", bits(32)),
    column("i8", "integer", "BIGINT", "bigint"),
    column("u1", "integer", "TINYINT UNSIGNED", "smallint", is_integer_in(0, 255)),
    column("u4", "integer", "INT UNSIGNED ZEROFILL", "bigint", is_integer_in(0, 2**32 - 1)),
    column("y", "integer", "YEAR", "smallint", nothing, ["2024", "1970", "2155", "2001", "0000"]),
    column("mask", "integer", "BIT(12)", "bigint", is_integer_in(0, 4095)),
    column("u8", "numeric", "BIGINT UNSIGNED", "numeric(20,0)", is_integer_in(0, 2**64 - 1)),
    column("price", "numeric", "DECIMAL(10,2)", "numeric(10,2)", between(-1e8, 1e8)),
    column("rate", "numeric", "DECIMAL(12,4) ZEROFILL", "numeric(12,4)", between(0, 1e7)),
    column("wide", "numeric", "DECIMAL(40,10)", "numeric(40,10)", is_finite),
    column("f4", "float", "FLOAT", "real", is_finite),
    column("f8", "float", "DOUBLE", "double precision", is_finite),
    column("q", "quarter", "DOUBLE", "double precision", is_finite),
    column("s", "text", "VARCHAR(20)", "varchar(20)", is_short),
    column("plain", "text", "TEXT COLLATE utf8mb4_unicode_ci", "text", is_nullable=False),
    column("bin", "text", "VARCHAR(20) COLLATE utf8mb4_bin", "varchar(20)", is_short),
    column("latin", "text", "VARCHAR(20) CHARSET latin1", "varchar(20)", fits("cp1252")),
    column("mb3", "text", "VARCHAR(20) CHARSET utf8mb3", "varchar(20)", is_basic_plane),
    column("label", "text", f"ENUM{tuple(LABELS)}", "text", nothing, LABELS),
    column("labels", "text", f"SET{tuple(LABELS)}", "text", nothing, [*LABELS, "", "b,a"]),
    column("guid", "text", "UUID", "text", nothing, VALUES["uuid"]),
    column("c", "character", "CHAR(5)", "char(5)"),
    column("b", "boolean", "BIT(1)", "boolean"),
    column("raw", "bytea", "VARBINARY(8)", "bytea"),
    column("d", "date", "DATE", "date", in_years(1, 9999), NON_DATES),
    column("due", "date", "DATE", "date", in_years(1000, 9999), NON_DATES[:1], is_nullable=False),
    column("ts", "timestamp", "DATETIME(6)", "timestamp", in_years(1000, 9999), NON_DATES),
    column("whole", "timestamp", "DATETIME", "timestamp", nothing, WHOLE_SECONDS, is_nullable=False),
    column("tz", "timestamptz", "TIMESTAMP(6) NULL", "timestamptz", in_years(1970, 2037), NON_DATES[:1]),
    column("span", "interval", "TIME(6)", "interval", lambda value: " " not in value),
]
SQLITE = [
    column("k", "small", "INTEGER", "bigint"),
    column("j", "small", "SMALLINT", "bigint", is_nullable=False),
    column("i8", "integer", "INTEGER", "bigint"),
    column("price", "numeric", "DECIMAL(10,2)", "numeric(10,2)", between(-1e8, 1e8)),
    column("f8", "float", "REAL", "double precision", is_finite, ["Infinity"]),
    column("q", "quarter", "DOUBLE", "double precision", is_finite),
    column("s", "text", "VARCHAR(2) COLLATE NOCASE", "text", is_short),
    column("plain", "text", "TEXT", "text", is_nullable=False),
    column("blind", "text", "TEXT COLLATE RTRIM", "text", is_short),
    column("b", "boolean", "BOOLEAN", "boolean"),
    column("raw", "bytea", "BLOB", "bytea"),
    column("d", "date", "DATE", "date", in_years(1, 9999)),
    column("ts", "timestamp", "TIMESTAMP", "timestamp", in_years(1, 9999)),
]
PARQUET = [
    column("k", "small", "integer"),
    column("j", "small", "smallint", is_nullable=False),
    column("i4", "integer", "integer", keep=bits(32)),
    column("i8", "integer", "bigint"),
    column("price", "numeric", "numeric(12,3)", keep=between(0.001, 1e8), more=["0", "-2.5"]),
    column("u8", "numeric", "numeric(20,0)", keep=is_integer_in(0, 2**64 - 1)),
    column("f4", "float", "real"),
    column("f8", "float", "double precision"),
    column("q", "quarter", "double precision"),
    column("s", "text", "text", keep=is_short),
    column("plain", "text", "text", is_nullable=False),
    Storage("b", "boolean", "boolean", "boolean", ["t", "f"]),
    column("raw", "bytea", "bytea"),
    column("d", "date", "date", keep=in_years(1, 9999)),
    column("ts", "timestamp", "timestamp", keep=in_years(1, 9999)),
    column("tz", "timestamptz", "timestamptz", keep=in_years(1, 9999)),
    column("u", "uuid", "uuid"),
]
