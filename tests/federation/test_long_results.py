"""Results of many batches and blocks, in which a column's values change their size and form."""

from decimal import Decimal

import pytest

from harness.routes import ROUTES, by_route, database_of

ROWS = 2600  # more than a batch


def make_row(number):
    words = ["", "plain", "it's", "é€😀", "x" * 127, "é" * 257, "y" * (505 + number % 15), "😀z" * 3000]
    text = words[number % 8] if number % 50 < 8 else f"row {number}"
    amount = Decimal(number * 37 - 5000).scaleb(-2) + (10**20 if number % 2100 == 2099 else 0)
    row = (text, text[:6], amount, number % 2 == 0)
    pairs = zip((3, 5, 7, 11), row, strict=True)
    return (number, *(None if number % prime == 0 else value for prime, value in pairs))


def literal(value):
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else str(value)


@pytest.mark.parametrize("has_body", [True, False], ids=["long", "short"])
@pytest.mark.parametrize("route", ROUTES)
def test_every_value_arrives_whole(request, module_headgate, route, has_body):
    kind = route.removesuffix("_odbc")
    database, schema = database_of(request, route)
    rows = [make_row(number) for number in range(ROWS)]
    if kind == "sqlite":  # which would store the long amounts as doubles
        rows = [row for row in rows if row[3] is None or row[3] < 10**20]
    flag_type = "bit(1)" if kind == "mariadb" else "boolean"
    values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
    database.execute(
        f"CREATE TABLE t (n int, body text, brief varchar(6), amount decimal(30, 2), flag {flag_type})",
        f"INSERT INTO t VALUES {values}",
    )
    catalog = f"{route}_{int(has_body)}"
    module_headgate.attach(catalog, by_route(database, route))
    body = "body" if has_body else "NULL"
    found = module_headgate.query(f"SELECT n, {body}, brief, amount, flag FROM {catalog}.{schema}.t")
    assert sorted(found) == [(row[0], row[1] if has_body else None, *row[2:]) for row in rows]
    assert {row[3].as_tuple().exponent for row in found if row[3] is not None} == {-2}
