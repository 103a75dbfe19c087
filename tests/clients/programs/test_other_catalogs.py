"""What PostgreSQL has no twin for: other kinds of source, and one that is down, as a BI tool sees them."""

import socket
import xml.etree.ElementTree as ElementTree

import duckdb
import pytest
from test_odbc import connect, user_tables

from harness import ROOT
from harness.headgate import options_clause
from harness.process import HOST

SAMPLE = ROOT / "docs" / "sample"


@pytest.fixture
def demo(headgate, sqlite_database):
    """The catalogs that ./run makes."""
    sqlite_database.execute((SAMPLE / "customers.sql").read_text())
    headgate.attach("lite", sqlite_database)
    headgate.add_parquet_table("orders", SAMPLE / "orders.parquet")
    return headgate


def quoted(tableau_name):
    return tableau_name.replace("[", '"').replace("]", '"')


def test_the_tableau_data_source_joins_the_demo_tables(demo):
    source = ElementTree.parse(ROOT / "docs" / "clients" / "headgate.tds")
    login = source.find(".//named-connection/connection").attrib
    assert (login["class"], login["dbname"], login["username"]) == ("postgres", demo.dbname, demo.user)
    tables = [
        f"{quoted(t.get('table'))} {t.get('name')}" for t in source.iterfind(".//relation[@type='table']")
    ]
    keys = [quoted(key.get("op")) for key in source.iterfind(".//expression[@op='=']/expression")]
    sql = f"SELECT sum(amount) FROM {' JOIN '.join(tables)} ON {' = '.join(keys)} WHERE name = 'Brook Farm'"
    expected = duckdb.sql(
        f"SELECT sum(amount) FROM '{SAMPLE}/orders.parquet' WHERE customer_id = 2"
    ).fetchall()
    with connect(demo) as connection:
        assert [tuple(row) for row in connection.execute(sql)] == expected


def test_keys_of_mysql_and_sqlite_tables(demo, mariadb_database):
    mariadb_database.execute(
        "CREATE TABLE Teams (id int PRIMARY KEY, name varchar(9) NOT NULL COMMENT 'As printed')",
        "CREATE TABLE players (team int, CONSTRAINT plays_for FOREIGN KEY (team) REFERENCES Teams (id))",
    )
    demo.attach("my", mariadb_database)
    schema = f"my.{mariadb_database.dbname}"
    with connect(demo) as connection:
        cursor = connection.cursor()
        assert {(schema, "Teams"), ("lite.main", "customers")} <= set(user_tables(cursor))
        columns = [(c.column_name, c.type_name, c.nullable) for c in cursor.columns("Teams", schema=schema)]
        assert columns == [("id", "int4", 0), ("name", "varchar", 0)]
        assert [key.column_name for key in cursor.primaryKeys("customers", schema="lite.main")] == ["id"]
        keys = cursor.foreignKeys(foreignTable="players", foreignSchema=schema)
        assert [(key.pktable_name, key.fkcolumn_name, key.fk_name) for key in keys] == [
            ("Teams", "team", "plays_for")
        ]


@pytest.mark.parametrize("listens", [False, True], ids=["refusing", "silent"])
def test_a_source_that_is_down_is_left_out(demo, listens):
    with socket.socket() as source:
        source.bind((HOST, 0))
        if listens:
            source.listen()
        # A listing that waited for the connection would outlast the test's time limit.
        options = {"host": HOST, "port": source.getsockname()[1], "user": "nobody", "connect_timeout": 600}
        demo.execute(
            f"CREATE CONNECTION absent TYPE postgresql{options_clause(options)}",
            "CREATE FOREIGN CATALOG down USING CONNECTION absent OPTIONS (database 'any')",
        )
        with connect(demo) as connection:
            assert sorted(user_tables(connection.cursor())) == [
                ("lite.main", "customers"),
                ("public", "orders"),
            ]
        listing = demo.psql("--tuples-only", "--no-align", "--command", r"\dn")
        assert (listing.returncode, listing.stdout) == (0, "lite.main|admin\npublic|admin\n")
        assert "WARNING" in listing.stderr and '"down"' in listing.stderr
