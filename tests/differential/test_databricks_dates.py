"""Databricks' date functions, each against a PostgreSQL expression that means the same."""

import random

import pytest

from harness.paired import cells

FIELDS = {"year": "year", "quarter": "quarter", "month": "month", "day": "day", "dayofmonth": "day"}
FIELDS |= {"dayofyear": "doy", "weekofyear": "week", "hour": "hour", "minute": "minute", "second": "second"}

ON_ANY_TYPE = {
    **{f"{name}(A)": f"floor(extract({unit} FROM A::timestamp))::int" for name, unit in FIELDS.items()},
    "dayofweek(A)": "extract(dow FROM A::date)::int + 1",
    "date_add(A, n)": "A::date + n",
    "dateadd(A, n)": "A::date + n",
    "date_sub(A, n)": "A::date - n",
    "add_months(A, n)": "(A::date + n * interval '1 month')::date",
    "last_day(A)": "(date_trunc('month', A::timestamp) + interval '1 month -1 day')::date",
    "datediff(A, b)": "A::date - b::date",
    "datediff('2020-02-29', A)": "date '2020-02-29' - A::date",
}

IN_UNITS = {
    **{
        f"dateadd({unit}, n, a::timestamptz)": f"a::timestamptz + n * interval '{length}'"
        for unit, length in {
            "HOUR": "1 hour",
            "DAYOFYEAR": "1 day",
            "WEEK": "7 days",
            "QUARTER": "3 months",
        }.items()
    },
    "datediff(MINUTE, a::timestamptz, b::timestamptz)": (
        "trunc(extract(epoch FROM b::timestamptz - a::timestamptz) / 60)::bigint"
    ),
    "datediff(DAY, a, b)": "extract(day FROM b - a)::bigint",
    "datediff(YEAR, a, b)": "extract(year FROM age(b, a))::bigint",
    "datediff(MONTH, a, b)": "(12 * extract(year FROM age(b, a)) + extract(month FROM age(b, a)))::bigint",
}


@pytest.fixture
def table(servers):
    generator = random.Random(1)

    def timestamp():
        day = f"{generator.randint(1960, 2030)}-{generator.choice([1, 3, 12])}-{generator.randint(1, 31)}"
        return f"{day} {generator.randint(4, 23)}:{generator.randint(0, 59)}:{generator.random() * 59:.3f}"

    rows = [(timestamp(), timestamp(), str(generator.randint(-500, 500))) for _ in range(300)]
    servers.load("a timestamp, b timestamp, n integer", [*rows, (None, "2020-01-01", "1")])
    for connection in (servers.ours, servers.theirs):
        connection.execute("SET TIME ZONE 'America/New_York'")
    return servers


def assert_same(servers, ours, theirs):
    actual = cells(servers.ours, f"SELECT {ours} FROM t ORDER BY id", False)
    assert actual == cells(servers.theirs, f"SELECT {theirs} FROM t ORDER BY id", False), ours


@pytest.mark.parametrize("value", ["a", "a::date", "a::timestamptz", "a::text", "'2024-01-31 23:59:58.9'"])
def test_any_type_stands_for_a_day(table, value):
    for ours, theirs in ON_ANY_TYPE.items():
        assert_same(table, ours.replace("A", value), theirs.replace("A", value))


def test_named_units(table):
    for ours, theirs in IN_UNITS.items():
        assert_same(table, ours, theirs)
