"""SQLAlchemy reflects the same tables from both servers, and pandas reads the same frames."""

import pandas as pd
import pytest
import sqlalchemy
from sqlalchemy.schema import CreateIndex, CreateTable

PER_SCHEMA = [
    "get_table_names",
    "get_view_names",
    "get_materialized_view_names",
    "get_foreign_table_names",
    "get_sequence_names",
    "get_enums",
    "get_domains",
]
PER_TABLE = [
    "get_multi_columns",
    "get_multi_pk_constraint",
    "get_multi_foreign_keys",
    "get_multi_indexes",
    "get_multi_unique_constraints",
    "get_multi_check_constraints",
    "get_multi_table_comment",
    "get_multi_table_options",
]


def connect(endpoint, driver="psycopg2"):
    login = (endpoint.user, endpoint.password, endpoint.host, endpoint.port, endpoint.dbname)
    url = sqlalchemy.URL.create(f"postgresql+{driver}", *login)
    return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect()


@pytest.mark.parametrize("driver", ["psycopg2", "psycopg"])
def test_inspector(each, driver):
    def steps(endpoint):
        with connect(endpoint, driver) as connection:
            connection.exec_driver_sql("CREATE TEMPORARY TABLE passing (n integer NOT NULL DEFAULT 3)")
            inspector = sqlalchemy.inspect(connection)
            yield (
                inspector.default_schema_name,
                inspector.get_schema_names(),
                inspector.get_temp_table_names(),
            )
            yield inspector.has_table("orders"), inspector.has_table("missing"), inspector.has_schema("Sales")
            for schema in [None, *inspector.get_schema_names()]:
                if schema == "information_schema":
                    continue
                for call in PER_SCHEMA:
                    yield call, sorted(getattr(inspector, call)(schema=schema))
                for call in PER_TABLE:
                    found = getattr(inspector, call)(schema=schema, kind=sqlalchemy.engine.ObjectKind.ANY)
                    yield from sorted(found.items())
            yield inspector.get_columns("passing")

    each.compare(steps)


def test_reflected_tables_give_the_same_definitions(shop):
    def steps(endpoint):
        with connect(endpoint) as connection:
            metadata = sqlalchemy.MetaData()
            metadata.reflect(connection, schema="Sales")
            for table in metadata.sorted_tables:
                yield str(CreateTable(table).compile(connection))
                yield sorted(str(CreateIndex(index).compile(connection)) for index in table.indexes)
            lines, invoices = metadata.tables["Sales.Invoice Lines"], metadata.tables["Sales.Invoices"]
            customers = metadata.tables["customers"]
            query = sqlalchemy.select(customers.c.name, sqlalchemy.func.sum(lines.c.Amount))
            query = query.select_from(lines.join(invoices).join(customers))
            yield from connection.execute(query.group_by(customers.c.name).order_by(customers.c.name))

    shop.compare(steps)


def described(frame):
    return [frame.dtypes.to_dict(), *frame.itertuples()]


def test_pandas(each):
    def steps(endpoint):
        with connect(endpoint) as connection:
            orders = pd.read_sql_table("orders", connection, index_col="Row ID").sort_index()
            yield from described(orders)
            yield from described(pd.read_sql_table("every_type", connection))
            sql = sqlalchemy.text("SELECT * FROM numbers WHERE n > :least ORDER BY n")
            streaming = connection.execution_options(stream_results=True)
            for chunk in pd.read_sql(sql, streaming, params={"least": 100}, chunksize=2000):
                yield len(chunk), chunk.n.sum()

    each.compare(steps)


def test_pandas_fills_a_temporary_table(each):
    frame = pd.DataFrame({"n": [1, 2, 3], "weight": [0.5, None, 2.0]})

    def steps(endpoint):
        with connect(endpoint) as connection:
            connection.exec_driver_sql("CREATE TEMPORARY TABLE weights (n bigint, weight double precision)")
            yield frame.to_sql("weights", connection, if_exists="append", index=False)
            yield from described(
                pd.read_sql("SELECT * FROM weights JOIN numbers USING (n) ORDER BY n", connection)
            )

    each.compare(steps)
