"""Seeded random values and formats go through to_char and its inverses, and the functions on spans of time,
on Headgate and on PostgreSQL."""

import os
import random

import psycopg
import pytest

SEED = int(os.environ.get("SEED", "1"))
ROWS = 400
ZONES = ["UTC", "America/St_Johns", "Europe/Moscow", "Etc/GMT+3", "<+0530>-5:30"]

FRACTION_PATTERNS = ["MS", "US", *[f"FF{digits}" for digits in range(1, 7)]]
CLOCK_PATTERNS = ["HH", "HH12", "HH24", "MI", "SS", "SSSS", "SSSSS", "AM", "P.M.", *FRACTION_PATTERNS]
COUNTED_PATTERNS = ["Y,YYY", "YYYY", "YYY", "YY", "Y", "MM", "DDD", "DD", "W", "WW", "CC", "Q", "RM"]
NAME_PATTERNS = ["MONTH", "Month", "MON", "Mon", "DAY", "Day", "DY", "Dy"]
CALENDAR_PATTERNS = ["BC", "A.D.", "D", "J", "TZH", "TZM", *NAME_PATTERNS]
ISO_PATTERNS = ["IYYY", "IYY", "IY", "I", "IDDD", "ID", "IW"]
SEPARATORS = [*"  --//::.,", "", "", "", "  ", '"at"', '"a\\"é"', '\\"', "x", "7"]


@pytest.fixture
def generator(request):
    return random.Random(f"{SEED} {request.node.name}")


def set_zone(servers, zone):
    for connection in (servers.ours, servers.theirs):
        connection.execute(f"SET TIME ZONE '{zone}'")


def random_timestamp(generator):
    if generator.random() < 0.03:
        return generator.choice(["infinity", "-infinity", None, "4713-01-01 BC", "294276-12-30"])
    year = generator.choice([generator.randint(1, 12000), generator.randint(1890, 2040), 2000, 100])
    month = generator.choice([1, 12, generator.randint(1, 12)])
    day = generator.choice([1, 2, 28, 28 if month == 2 else 30, generator.randint(1, 28)])
    clock = f"{generator.randint(0, 23)}:{generator.randint(0, 59)}:{generator.random() * 59:.6f}"
    era = generator.choice([""] * 7 + [" BC"]) if year < 4000 else ""
    return f"{year:04}-{month}-{day} {generator.choice([clock, clock, '00:00', '12:00'])}{era}"


def random_interval(generator):
    sizes = {"months": 2000, "days": 70, "hours": 60, "seconds": 4000, "microseconds": 10**6}
    parts = [f"{generator.randint(-size, size)} {unit}" for unit, size in sizes.items()]
    return " ".join(generator.sample(parts, generator.randint(1, len(parts))))


def random_date_format(generator, patterns):
    def step():
        pattern = generator.choice(patterns)
        prefix = generator.choice([""] * 8 + ["FM", "fm", "TM"])
        suffix = generator.choice([""] * 10 + ["TH", "th", "SP"])
        spelled = generator.choice([pattern, pattern, pattern.lower()])
        return prefix + spelled + suffix + generator.choice(SEPARATORS)

    return generator.choice([""] * 9 + ["FX"]) + "".join(step() for _ in range(generator.randint(1, 5)))


def damaged(generator, text):
    """The text as it is, or with one character added, dropped or changed."""
    if generator.random() < 0.5:
        return text
    at = generator.randint(0, len(text))
    return (
        text[:at]
        + generator.choice(["", " ", "-", "1", "0", "x", "."])
        + text[at + generator.randint(0, 1) :]
    )


def formatted(servers, value, type_name, template):
    """What PostgreSQL writes, as something to read back."""
    return servers.theirs.execute(f"SELECT to_char(%s::{type_name}, %s)", [value, template]).fetchone()[0]


@pytest.mark.parametrize("zone", ZONES)
def test_writes_timestamps(servers, generator, zone):
    patterns = [*CLOCK_PATTERNS, *COUNTED_PATTERNS, *CALENDAR_PATTERNS, *ISO_PATTERNS, "TZ", "TZ", "OF"]
    rows = [(random_timestamp(generator), random_date_format(generator, patterns)) for _ in range(ROWS)]
    servers.load("a text, f text", [*rows, ("2020-01-01", "")])
    set_zone(servers, zone)
    servers.compare("to_char(a::timestamp, f)", "to_char(a::timestamptz, f)", "to_char(a::date, f)")


def test_writes_intervals(servers, generator):
    patterns = [*CLOCK_PATTERNS, *COUNTED_PATTERNS]
    rows = [(random_interval(generator), random_date_format(generator, patterns)) for _ in range(ROWS)]
    servers.load("a interval, f text", [*rows, ("1 day", "Month"), ("1 day", "TZ")])
    servers.compare("to_char(a, f)", "to_char(a::time, f)")


@pytest.mark.parametrize(
    "patterns",
    [
        [*CLOCK_PATTERNS, *COUNTED_PATTERNS, *CALENDAR_PATTERNS],
        [*COUNTED_PATTERNS, "YYYY", "MM", "DD", "Mon", "BC"],
        [*ISO_PATTERNS, "IYYY", "Dy", "HH24", "TZH", "TZM"],
    ],
    ids=["any", "days", "weeks"],
)
def test_reads_timestamps(servers, generator, patterns):
    rows = [("2020 1", "IYYY MM"), ("UTC", "TZ"), ("", "YYYY"), ("2020", "")]
    for _ in range(ROWS):
        # PostgreSQL's messages would quote half of a character.
        template = random_date_format(generator, patterns).replace("é", "e")
        text = formatted(servers, random_timestamp(generator), "timestamp", template)
        rows.append((text and damaged(generator, text), template))
    servers.load("a text, f text", rows)
    set_zone(servers, "America/New_York")
    servers.compare("to_timestamp(a, f)", "to_date(a, f)")


def random_number_format(generator):
    def digits(most):
        return "".join(generator.choices("9999900,G", k=generator.randint(0, most)))

    def symbol():
        return generator.choice(
            [""] * 14 + ["S", "MI", "PL", "SG", "PR", "L", "TH", "th", "B", " ", '"é9"', "$"]
        )

    if generator.random() < 0.1:
        return generator.choice(
            ["RN", "FMrn", "RN L", "9.99EEEE", "9eeee", "99.99999EEEE", "FM9EEEE", "9.9.9"]
        )
    fraction = generator.choice(["", "." + digits(5), "." + digits(5), "D" + digits(20), "V" + digits(2)])
    return generator.choice(["", "FM"]) + symbol() + digits(9) + symbol() + fraction + symbol()


def random_number(generator):
    if generator.random() < 0.15:
        return generator.choice(
            ["0", "0.5", "-0.004", "1", "11", "999.995", "NaN", "-Infinity", "3999", None]
        )
    size = 10 ** generator.randint(-2, 6)
    return f"{generator.uniform(-size, size):.{generator.randint(0, 6)}f}"


def test_writes_numbers(servers, generator):
    rows = [(random_number(generator), random_number_format(generator)) for _ in range(2 * ROWS)]
    servers.load(
        "a numeric, f text", [*rows, ("1", ""), ("3e9", "RN"), ("2e9", "9999999999V9"), ("1e300", "9.99EEEE")]
    )
    servers.compare(
        *[f"to_char(a::{name}, f)" for name in ("numeric", "float8", "real", "integer", "bigint")]
    )


def test_reads_numbers(servers, generator):
    rows = [("1", "")]
    while len(rows) < 2 * ROWS:
        template = random_number_format(generator)
        try:
            text = formatted(servers, random_number(generator), "numeric", template)
        except psycopg.DatabaseError:
            text = "1"
        rows.append((text and damaged(generator, text), template))
    servers.load("a text, f text", rows)
    servers.compare("to_number(a, f)")


@pytest.mark.parametrize("zone", ZONES[:2])
def test_spans(servers, generator, zone):
    rows = [
        (random_timestamp(generator), random_timestamp(generator), random_interval(generator))
        for _ in range(ROWS // 2)
    ]
    servers.load("a timestamp, b timestamp, i interval", rows)
    set_zone(servers, zone)
    servers.compare(
        *["age(a, b)", "age(a::timestamptz, b::timestamptz)", "age(a)", "age(b::date)"],
        *["justify_days(i)", "justify_hours(i)", "justify_interval(i)"],
        *["date_bin('15 min', a, b)", "date_bin(i, a::timestamptz, b::timestamptz)"],
        "(a, b) OVERLAPS (timestamp '2000-01-01', nullif(a, b))",
        "(a, i) OVERLAPS (b, interval '50 years')",
        "(a::time, i) OVERLAPS (b::time, time '12:00')",
    )


def test_makers(servers, generator):
    def row():
        limits = [(-20, 3000), (0, 12), (1, 31), (0, 24), (0, 60)]
        seconds = generator.choice(
            ["0", "60", "59.9999996", "NaN", "-1", *[str(generator.random() * 60)] * 9]
        )
        zone = generator.choice(
            ["+2", "-03:30", "Asia/Tokyo", "PDT", "SGT", "nzst", "UTC+3", "+16", "2", "Mars"]
        )
        return (*(str(generator.randint(*limit)) for limit in limits), seconds, zone)

    servers.load("y int, m int, d int, h int, n int, s float8, z text", [row() for _ in range(ROWS // 2)])
    set_zone(servers, "Europe/Paris")
    servers.compare(
        *["make_time(h, n, s)", "make_timestamp(y, m, d, h, n, s)", "make_timestamptz(y, m, d, h, n, s)"],
        *["make_timestamptz(y, m, d, h, n, s, z)", "make_interval(y, m, d, -d, h, n, s)"],
        *["make_interval(secs => s, weeks => d)", "make_interval()"],
    )


def test_zone_abbreviations(servers):
    names = servers.theirs.execute("SELECT abbrev FROM pg_timezone_abbrevs WHERE abbrev <> 'MSK'").fetchall()
    servers.load("z text", names)
    servers.compare("('2020-07-01 12:00 ' || z)::timestamptz", "timestamp '2001-01-15' AT TIME ZONE z")
