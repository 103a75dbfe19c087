"""psqlODBC, set up as Tableau sets it up, sees the same on Headgate as on PostgreSQL."""

import contextlib
import datetime
import decimal
import re
import uuid

import pyodbc
import pytest
from twins import ENDLESS, TABLEAU_STATEMENTS, failure

TABLEAU_OPTIONS = "UseDeclareFetch=1;Fetch=2048;BoolsAsChar=0"

pyodbc.pooling = False


def connect(endpoint, autocommit=True):
    string = f"Driver={{PostgreSQL Unicode}};Server={endpoint.host};Port={endpoint.port};"
    string += f"Database={endpoint.dbname};Uid={endpoint.user};Pwd={endpoint.password};{TABLEAU_OPTIONS}"
    return contextlib.closing(pyodbc.connect(string, autocommit=autocommit))


def result(cursor, *hidden):
    """The description and the rows, but for the `hidden` columns' values; or else the row count."""
    if cursor.description is None:
        return [cursor.rowcount]
    shown = [at for at, column in enumerate(cursor.description) if column[0].lower() not in hidden]
    return [*cursor.description, *([row[at] for at in shown] for row in cursor)]


def refusal(action, *arguments):
    return failure(pyodbc.Error, action, *arguments).args


def user_tables(cursor):
    return [(table.table_schem, table.table_name) for table in cursor.tables(schema="%").fetchall()]


def test_listings_of_the_database(each):
    def steps(endpoint):
        with connect(endpoint) as connection:
            cursor = connection.cursor()
            yield from result(cursor.tables())
            yield from result(cursor.tables(schema="%", tableType="VIEW"))
            yield from result(cursor.tables(schema="%Sales", table="Inv%"))
            yield from result(cursor.tables(catalog="%", schema="", table=""))
            # PostgreSQL keeps the temporary schemas of past sessions, and the driver does not sort the types.
            schemas = cursor.tables(catalog="", schema="%", table="")
            yield [row.table_schem for row in schemas if "_temp_" not in row.table_schem]
            yield sorted(map(str, cursor.tables(catalog="", schema="", table="", tableType="%")))
            yield from result(cursor.getTypeInfo())
            yield from result(cursor.procedures(schema="%public"))
            yield from result(cursor.procedureColumns(schema="%public", procedure="n%"))
            for fact in (
                pyodbc.SQL_DBMS_NAME,
                pyodbc.SQL_MAX_IDENTIFIER_LEN,
                pyodbc.SQL_DEFAULT_TXN_ISOLATION,
            ):
                yield connection.getinfo(fact)

    each.compare(steps)


@pytest.mark.parametrize("call", ["columns", "primaryKeys", "statistics", "rowIdColumns", "rowVerColumns"])
def test_listings_of_each_table(each, call):
    def steps(endpoint):
        with connect(endpoint) as connection:
            cursor = connection.cursor()
            for schema, table in user_tables(cursor):
                yield schema, table
                yield from result(getattr(cursor, call)(table=table, schema=schema), "table oid")

    each.compare(steps)


def test_table_privileges(each):
    def steps(endpoint):
        with connect(endpoint) as connection:
            return sorted(map(str, connection.cursor().tablePrivileges(schema="%public", table="%")))

    each.compare(steps)


def test_foreign_keys(each):
    def steps(endpoint):
        with connect(endpoint) as connection:
            cursor = connection.cursor()
            for schema, table in user_tables(cursor):
                yield from result(cursor.foreignKeys(table=table, schema=schema))
                yield from result(cursor.foreignKeys(foreignTable=table, foreignSchema=schema))

    each.compare(steps)


def test_every_type(each):
    def steps(endpoint):
        with connect(endpoint) as connection:
            return result(connection.execute("SELECT * FROM every_type ORDER BY id"))

    each.compare(steps)


def test_parameters(each):
    values = {
        "yes": True,
        "large": 12345678901,
        "twice": 0.1,
        "price": decimal.Decimal("1234.5"),
        "words": "naïve 日本 🙂",
        "bytes": b"\x00\xff\x10",
        "day": datetime.date(2024, 2, 29),
        "clock": datetime.time(0, 0),
        "moment": datetime.datetime(1969, 12, 31, 23, 59, 59),
        "token": uuid.UUID(int=0),
        "medium": None,
    }

    def steps(endpoint):
        with connect(endpoint) as connection:
            cursor = connection.cursor()
            for column, value in values.items():
                sql = f"SELECT id, {column} FROM every_type WHERE {column} IS NOT DISTINCT FROM ?"
                yield from result(cursor.execute(sql, value))
            cursor.execute('CREATE LOCAL TEMPORARY TABLE "#Filter" (n integer, note varchar(9))')
            for cursor.fast_executemany in (False, True):
                cursor.executemany('INSERT INTO "#Filter" VALUES (?, ?)', [(1, "é'"), (2, None), (None, "")])
            yield from result(cursor.execute('SELECT * FROM "#Filter" ORDER BY 1'))

    each.compare(steps)


def test_escapes(each):
    sql = """SELECT {fn ucase(words)}, {fn locate('ve', words)}, {fn concat(words, 'x')}, {fn left(words, 2)},
                    {fn truncate(price, 1)}, {fn ifnull(medium, 0)}, {fn year(day)}, {fn dayofweek(day)},
                    {fn monthname(day)}, {fn timestampadd(SQL_TSI_DAY, 1, moment)}, {fn user()}
             FROM {oj every_type LEFT OUTER JOIN numbers ON n = id}
             WHERE day = {d '2024-02-29'} AND moment > {ts '2020-01-01 00:00:00'}
               AND clock > {t '01:00:00'}"""

    def steps(endpoint):
        with connect(endpoint) as connection:
            return result(connection.execute(sql))

    each.compare(steps)


@pytest.mark.parametrize("autocommit", [True, False])
def test_several_cursors_with_other_work_between_fetches(each, autocommit):
    def steps(endpoint):
        with connect(endpoint, autocommit) as connection:
            rising = connection.execute("SELECT * FROM numbers ORDER BY n")
            unsorted = connection.execute("SELECT n FROM numbers")
            total = 0
            for turn in range(5):
                yield tuple(rising.fetchmany(1000)[-1])
                total += sum(row.n for row in unsorted.fetchmany(1000))
                yield from result(connection.cursor().primaryKeys("every_type"))
                connection.execute(f'CREATE TEMPORARY TABLE "#Turn{turn}" AS SELECT * FROM orders')
                if not autocommit:
                    yield refusal(connection.execute, "SELECT missing FROM numbers")
                    connection.commit()
            yield total, rising.fetchone(), unsorted.fetchone()

    each.compare(steps)


@pytest.mark.parametrize("autocommit", [True, False])
def test_probes_that_must_fail_leave_the_session_usable(each, autocommit):
    probes = [
        'SELECT "COL" FROM (SELECT 1 AS "COL") AS "SUBQUERY" GROUP BY 2',
        'SELECT TOP 1 "COL" FROM (SELECT 1 AS "COL") AS "CHECKTOP"',
        'SELECT * INTO TEMPORARY TABLE "#Wrapped" FROM (SELECT 1 AS "COL") AS "CHECKTEMP"',
        'DROP TABLE "#Tableau_Never_Made"',
        "SELECT 1 / (n - 3) FROM numbers",
    ]

    def steps(endpoint):
        with connect(endpoint, autocommit) as connection:
            connection.execute('CREATE TEMPORARY TABLE "#Kept" AS SELECT 1 AS "COL"')
            connection.commit()
            for probe in probes:
                yield refusal(connection.execute, probe)
                yield from result(connection.execute('SELECT * FROM "#Kept"'))

    each.compare(steps)


def test_statement_timeout(each):
    def steps(endpoint):
        with connect(endpoint) as connection:
            connection.execute("SET statement_timeout = 100")
            yield refusal(connection.execute, ENDLESS)
            connection.execute("RESET statement_timeout")
            yield from result(connection.execute("SELECT count(*) FROM numbers"))

    each.compare(steps)


def run_statements(endpoint, statements):
    with connect(endpoint) as connection:
        for statement in statements:
            yield statement
            # The driver would declare a cursor for SELECT INTO, which PostgreSQL refuses. A comment stops it.
            comment = "/**/" if "INTO TEMPORARY" in statement else ""
            yield from result(connection.execute(comment + statement))


def test_tableau_statements_on_a_temporary_table(main):
    main.compare(run_statements, TABLEAU_STATEMENTS)


def test_tableau_statements_on_a_stored_table(each):
    writes_orders = re.compile(r'(CREATE LOCAL TEMPORARY TABLE|INSERT INTO|DROP TABLE) "orders"')
    each.compare(run_statements, [line for line in TABLEAU_STATEMENTS if not writes_orders.match(line)])


def test_a_join_dragged_across_two_catalogs(each):
    """The names are those that the listing gave, quoted as a BI tool quotes them."""

    def steps(endpoint):
        with connect(endpoint) as connection:
            schemas = {table: schema for schema, table in user_tables(connection.cursor())}
            for catalog in ("", f'"{endpoint.dbname}".'):
                sql = f"""SELECT "c"."name", SUM("v"."Seconds") AS "sum:Seconds:ok"
                          FROM {catalog}"{schemas["customers"]}"."customers" "c"
                          JOIN {catalog}"{schemas["Page Views"]}"."Page Views" "v"
                            ON ("c"."id" = "v"."Customer")
                          GROUP BY 1 ORDER BY 1"""
                yield from result(connection.execute(sql))

    each.compare(steps)
