"""The kinds of value that statements are made of: the SQL types, and special strings such as patterns."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Kind:
    type: str
    ordinary: list
    extreme: list = field(default_factory=list)
    stored: str | None = None  # the column's type, if it has a modifier


def words(text):
    return text.split()


def parts(text):
    return text.split("|")


TYPES = {
    "boolean": Kind("boolean", words("t f")),
    "smallint": Kind("smallint", words("0 1 2 3 -1 7 12 -40"), words("32767 -32768 255 181")),
    "integer": Kind(
        "integer", words("0 1 2 3 4 -1 -2 10 65 1999"), words("2147483647 -2147483648 46341 1114112")
    ),
    "bigint": Kind(
        "bigint",
        words("0 1 2 5 -1 -3 100 86400 5000000000"),
        words("9223372036854775807 -9223372036854775808 3037000500 9007199254740993"),
    ),
    "real": Kind(
        "real", words("0 1 -1 0.5 2.5 0.1 100.25"), words("NaN Infinity -Infinity -0 3.4e38 1e-45 16777216")
    ),
    "double precision": Kind(
        "double precision",
        words("0 1 -1 0.5 2.5 -3.5 0.1 30 45 90 1234.5678"),
        words("NaN Infinity -Infinity -0 1.7e308 5e-324 1e23 9007199254740993 -1e-7 710"),
    ),
    "numeric": Kind(
        "numeric",
        words("0 1 -1 0.5 2.50 -3.5 10 0.001 12.345 100 1.10"),
        words("NaN Infinity -Infinity 0.000 1e-30 -1e40 9223372036854775808 " + "9" * 38)
        + words("0.99999999999999999999 123456789012345678901234567890.123456789012345678901"),
    ),
    "text": Kind(
        "text",
        parts("a|abc|ABC|hello world|b|abcabc|12|The quick brown fox|a,b,c|o"),
        parts('| |  padded  |äöü|😀x|it\'s|back\\slash|%_|ǅß İ|a\nb|"q"|NULL|{a}|-1.5e3'),
    ),
    "character varying": Kind("character varying", parts("a|abc|Zed|hello"), parts("|abc |é"), "varchar(12)"),
    "character": Kind("character", parts("a|abc|AB|hello"), parts("| a|é"), "char(5)"),
    "name": Kind("name", parts("a|abc|Table"), parts("|select")),
    "bytea": Kind(
        "bytea", words(r"\x61 \x616263 \x6263 \x0102 \x68656c6c6f"), words(r"\x \x00 \xff00ff \x5c27")
    ),
    "date": Kind(
        "date",
        words("2024-02-29 2023-01-31 2000-01-01 1999-12-31 2021-01-03 2024-03-10"),
        parts("infinity|-infinity|0001-01-01|0044-03-15 BC|9999-12-31|5874897-12-31|4713-01-01 BC"),
    ),
    "time without time zone": Kind(
        "time", words("00:00:00 12:30:00 08:15:30.25 23:59:59"), words("24:00:00 23:59:59.999999")
    ),
    "timestamp without time zone": Kind(
        "timestamp",
        parts(
            "2024-02-29 12:00:00|2023-01-31 23:59:59.5|2000-01-01 00:00:00|2024-03-10 02:30:00"
            "|2024-11-03 01:30:00"
        ),
        parts(
            "infinity|-infinity|0001-01-01 00:00:00|0044-03-15 12:00:00 BC"
            "|294276-12-31 23:59:59|1969-12-31 23:59:59.999999"
        ),
    ),
    "timestamp with time zone": Kind(
        "timestamptz",
        parts(
            "2024-02-29 12:00:00+00|2024-03-10 06:59:59+00|2024-11-03 05:30:00+00|1999-12-31 23:00:00.125-05"
        ),
        parts("infinity|-infinity|1883-01-01 00:00:00+00|0044-03-15 12:00:00+00 BC|2500-07-01 00:00:00+00"),
    ),
    # The longest stop short of where PostgreSQL 15 wraps around, in adding to a time or in to_char's DDD.
    "interval": Kind(
        "interval",
        parts("0|1 day|1 mon|-1 day|2 hours|1 year 2 mons 3 days 04:05:06.5|30 days|15 min|36 hours"),
        parts("-1 mon 31 days|0.000001 sec|5000000 years|-2147483648 days|2562047763 hours|1 day -24:00:00"),
    ),
    "uuid": Kind(
        "uuid",
        words("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 00000000-0000-0000-0000-000000000001"),
        words("ffffffff-ffff-ffff-ffff-ffffffffffff"),
    ),
    "oid": Kind("oid", words("0 1 23"), words("4294967295 2147483648")),
    "json": Kind(
        "json",
        parts(
            '{"a": 1, "b": [1, 2, {"c": null}]}|[1, "a", true]|{"abc": "x", "a": {"b": 2}}'
            '|[]|{}|[{"a": 1}, {"a": 2}]'
        ),
        parts('null|1.50|"text"|{"a": 1, "a": 2}|  [ 1e2 ,-0.0 ]|"\\u00e9\\n"|{"": {"": []}}'),
    ),
    "integer[]": Kind(
        "integer[]",
        words("{1,2,3} {1} {3,1,2,1} {2,4}"),
        words("{} {NULL} {1,NULL,3} {{1,2},{3,4}} [0:1]={7,8}"),
    ),
    "text[]": Kind(
        "text[]",
        words("{a} {a,b} {b,2,c} {abc,1}"),
        parts('{}|{NULL,a}|{"a b","","NULL"}|{{a,1},{b,2}}|{b,-1}'),
    ),
    "numeric[]": Kind("numeric[]", words("{1.5,2} {0.10}"), words("{} {NaN,NULL}")),
    "double precision[]": Kind(
        "double precision[]", words("{0.25,0.5} {1} {0,0.1,0.9}"), words("{} {NULL,0.5}")
    ),
}
TYPES["jsonb"] = Kind("jsonb", TYPES["json"].ordinary, TYPES["json"].extreme)

DATE_FORMATS = (
    "YYYY-MM-DD|HH24:MI:SS|FMMonth FMDD, YYYY|Dy DD Mon YY|IYYY-IW-ID|Q/DDD/WW/W"
    "|HH12:MI AM|YYYY-MM-DD HH24:MI:SS.MS"
)
FIELDS = "year month day hour minute second quarter week"

SPECIAL = {
    "price": Kind(
        "numeric",
        words("0.00 1.50 -2.25 19.99 1000.00 0.05"),
        words("9999999999.99 -9999999999.99"),
        "numeric(12,2)",
    ),
    "wide": Kind(
        "numeric",
        words("1.000000 -0.333333 250000.125000"),
        ["9" * 32 + ".999999", "-1" + "0" * 30],
        "numeric(38,6)",
    ),
    "count": Kind("integer", words("1 2 3 5"), words("0 -1 -3 20")),
    "flag": Kind("integer", words("0 1"), words("2 -1")),
    "exponent": Kind("numeric", words("0 1 2 3 0.5 -1 -2 1.5"), words("NaN Infinity -Infinity 40 -0.001")),
    "pattern": Kind("text", words("a% %c %b% _b_ abc % h%o%"), parts("|_|\\%%|a\\|%ä%|__%__")),
    "regex": Kind(
        "text",
        words(r"b ^a c$ [a-c]+ (a)(b) \w+ o\s \d+ (b)?c a.c [[:upper:]] , l{2}"),
        parts(r"|(|a*|\mq|x*|[^a]|(?i)A|^$|(a)\1|\y|.|*a|[b-a]|(?:ab)+?"),
    ),
    "regex_flags": Kind("text", words("i c n"), parts("|g|gi|x|q|z")),
    "similar": Kind("text", words("a% %(b|x)% _b_ [a-c]+ abc"), parts("|(|a{2}%")),
    "escape": Kind("text", words("# !"), parts("|ä")),
    "replacement": Kind("text", words("x <> -"), parts(r"|\1|\&\&|\\|\9")),
    "field": Kind(
        "text",
        words(FIELDS + " dow doy epoch isoyear"),
        words("isodow century decade millennium milliseconds microseconds julian timezone nonsense"),
    ),
    "unit": Kind("text", words(FIELDS), words("century decade millennium milliseconds epoch nonsense")),
    "zone": Kind(
        "text",
        words("UTC America/New_York Asia/Kolkata Europe/London"),
        words("EST +03 Australia/Lord_Howe Nowhere/Land"),
    ),
    "date_format": Kind(
        "text", parts(DATE_FORMATS), parts('|J CC RM|DDth "of" MONTH|Y,YYY BC|SSSS US TZ OF|FF3 TMDay')
    ),
    "date_text": Kind(
        "text", parts("2024-02-29|13:14:15|2023-12-31 23:59:58.123|March 5, 2020"), parts("|2023-02-30|x")
    ),
    "number_format": Kind(
        "text",
        words("999 9999.99 FM999.00 0000 S999D9 9G999G999"),
        words("999PR 999MI RN 9.99EEEE L99 99V9 999th B9 SG9"),
    ),
    "number_text": Kind("text", words("12 1234.5 -7 001"), parts("|1,234|<5>|x")),
    "template": Kind("text", parts("%s|<%s>|%L|%5s.|%1$s %1$s"), parts("|%I|%-4s.|%%|%|%2$s|%z")),
    "codec": Kind("text", words("hex base64 escape"), words("HEX none")),
    "encoding": Kind("name", words("UTF8 LATIN1"), words("WIN1252 SQL_ASCII none")),
    "form": Kind("text", words("NFC NFD NFKC NFKD")),
    "null_treatment": Kind(
        "text", words("use_json_null delete_key return_target"), words("raise_exception none")
    ),
    "shape": Kind("integer[]", words("{2} {1,2} {3}"), words("{} {0} {-1} {NULL}")),
    "offset": Kind("interval", parts("0|2 hours|-05:30"), parts("1 day|1 mon|0.5 sec|1000 hours")),
    "fraction": Kind("double precision", words("0 0.25 0.5 1"), words("1.5 -0.1 NaN")),
    "factor": Kind("bigint", words("0 1 5 20"), words("-1 40")),
}
KINDS = TYPES | SPECIAL

# The arguments, by function and place from 0, for which any value of the type would mostly be refused, or
# would take for ever. An entry applies to the overloads that have the kind's type there.
REGEX_ARGUMENTS = {1: ["regex"]} | {place: ["regex_flags", "count"] for place in range(2, 7)}
ARGUMENT_KINDS = {
    **dict.fromkeys(words("~~ !~~ ~~* !~~*"), {1: ["pattern"]}),
    **dict.fromkeys(words("~ !~ ~* !~* substring"), {1: ["regex"], 2: ["escape"]}),
    **dict.fromkeys(
        words("regexp_count regexp_like regexp_match regexp_matches regexp_substr"), REGEX_ARGUMENTS
    ),
    **dict.fromkeys(words("regexp_split_to_array regexp_split_to_table"), REGEX_ARGUMENTS),
    **dict.fromkeys(
        words("repeat lpad rpad round trunc trim_array split_part generate_subscripts"),
        {1: ["count"], 2: ["count"]},
    ),
    **dict.fromkeys(words("array_length array_lower array_upper get_bit get_byte"), {1: ["count"]}),
    **dict.fromkeys(words("^ power pow"), {1: ["exponent"]}),
    **dict.fromkeys(words("extract date_part"), {0: ["field"]}),
    **dict.fromkeys(words("encode decode"), {1: ["codec"]}),
    **dict.fromkeys(words("convert convert_from convert_to"), {1: ["encoding"], 2: ["encoding"]}),
    **dict.fromkeys(words("normalize is_normalized"), {1: ["form"]}),
    **dict.fromkeys(words("to_date to_timestamp"), {0: ["date_text"], 1: ["date_format"]}),
    **dict.fromkeys(
        words("make_date make_timestamp make_timestamptz"), {1: ["count"], 2: ["count"], 6: ["zone"]}
    ),
    "regexp_instr": REGEX_ARGUMENTS | {4: ["flag"]},
    "regexp_replace": REGEX_ARGUMENTS | {2: ["replacement"]},
    # PostgreSQL 15 lets these two wrap around silently, where Headgate reports the overflow.
    "make_interval": dict.fromkeys(range(7), ["count", "fraction"]),
    "timezone": {0: ["zone", "offset"]},
    "exp": {0: ["exponent"]},
    "factorial": {0: ["factor"]},
    "date_trunc": {0: ["unit"], 2: ["zone"]},
    "to_number": {0: ["number_text"], 1: ["number_format"]},
    "format": {0: ["template"]},
    "set_bit": {1: ["count"], 2: ["flag"]},
    "set_byte": {1: ["count"]},
    "array_fill": {1: ["shape"], 2: ["shape"]},
    "width_bucket": {3: ["count"]},
    "jsonb_set_lax": {4: ["null_treatment"]},
}
NUMBER_TYPES = ["smallint", "integer", "bigint", "real", "double precision", "numeric"]


def argument_kind(name, types, place):
    """The name of the kind that suits an argument of an overload."""
    if name == "to_char" and place == 1:
        return "number_format" if types[0] in NUMBER_TYPES else "date_format"
    suited = ARGUMENT_KINDS.get(name, {}).get(place, [])
    return next((kind for kind in suited if KINDS[kind].type == types[place]), types[place])


def column_name(kind):
    return "c_" + kind.replace("[]", "_array").replace(" ", "_")


def literal(text, kind):
    quoted = "NULL" if text is None else "'" + text.replace("'", "''") + "'"
    return f"{quoted}::{KINDS[kind].stored or KINDS[kind].type}"
