"""The services, none of which runs here: what a mock ODBC driver is given for each."""

import json
import re
import subprocess
from pathlib import Path

import psycopg
import pytest
import sqlglot

from harness.headgate import HeadgateServer, options_clause

LOGIN = {"host": "127.0.0.1", "user": "ann", "password": "sesame"}
KEY = json.dumps({"project_id": "p1", "client_email": "robot@p1.example", "private_key": "sesame"})
DATABASE = {"database": "d"}

# The type: sqlglot's dialect, the options of a connection and of a catalog, and the connection string.
SERVICES = {
    "sqlserver": (
        "tsql",
        LOGIN,
        DATABASE,
        "Server=tcp:127.0.0.1,1433;Database=d;UID=ann;PWD=sesame;Encrypt=yes;TrustServerCertificate=no;"
        "APP=headgate;",
    ),
    "sqldw": (
        "tsql",
        LOGIN | {"trustServerCertificate": "TRUE", "applicationIntent": "readonly", "password": "a;b}c"},
        DATABASE,
        "Server=tcp:127.0.0.1,1433;Database=d;UID=ann;PWD={a;b}}c};Encrypt=yes;TrustServerCertificate=yes;"
        "ApplicationIntent=ReadOnly;APP=headgate;",
    ),
    "oracle": (
        "oracle",
        LOGIN,
        {"service_name": "orcl"},
        "DBQ=tcps://127.0.0.1:1521/orcl?ssl_server_dn_match=on;UID=ann;PWD=sesame;DBA=R;",
    ),
    "teradata": (
        "teradata",
        LOGIN,
        {},
        "DBCName=127.0.0.1;TdmstPortNumber=1025;HTTPS_PORT=443;UID=ann;PWD=sesame;SSLMode=verify-full;"
        "CharacterSet=UTF8;",
    ),
    "redshift": (
        "redshift",
        LOGIN | {"driver_options": "port=1;Extra={x;y}"},
        DATABASE,
        "Server=127.0.0.1;Database=d;UID=ann;PWD=sesame;SSLMode=verify-full;BoolsAsChar=0;ReadOnly=1;"
        "port=1;Extra={x;y}",
    ),
    "snowflake": (
        "snowflake",
        LOGIN | {"sfWarehouse": " big"},
        DATABASE,
        "Server=127.0.0.1;Port=443;Database=d;UID=ann;PWD=sesame;Warehouse={ big};SSL=on;",
    ),
    "bigquery": (
        "bigquery",
        {"GoogleServiceAccountKeyJson": KEY},
        {},
        f"Catalog=p1;OAuthMechanism=0;Email=robot@p1.example;KeyFile={{{KEY}}}}};SQLDialect=1;"
        "DefaultStringColumnLength=16777216;",
    ),
    "databricks": (
        "databricks",
        {"host": "127.0.0.1", "httpPath": "/sql/1.0/w", "personalAccessToken": "sesame"},
        {"catalog": "c"},
        "Host=127.0.0.1;Port=443;HTTPPath=/sql/1.0/w;Catalog=c;ThriftTransport=2;SSL=1;AuthMech=3;UID=token;"
        "PWD=sesame;UseNativeQuery=1;DefaultStringColumnLength=16777216;",
    ),
    "salesforce_data_cloud": (
        "postgres",
        {"client_id": "i", "client_secret": "sesame"},
        {"dataspace": "default"},
        "ClientId=i;ClientSecret=sesame;Dataspace=default;",
    ),
}

QUERIES = [
    "SELECT * FROM o",
    "SELECT count(*) FROM o",
    "SELECT id FROM o WHERE id IN (1, -2, 3) AND customer <> 9007199254740993 OR price IS NULL",
    "SELECT id FROM o WHERE price BETWEEN -1.5 AND 10 AND NOT day < '2024-02-29'",
    "SELECT id FROM o WHERE moment >= '2024-02-29 01:02:03.456789'",
    "SELECT id FROM o WHERE note = E'it''s\\n' OR note IN ('a', 'b')",
    "SELECT id FROM o WHERE note > 'a' AND note LIKE 'a\\_%!'",
    "SELECT id FROM o LIMIT 5",
    "SELECT id FROM o LIMIT 5 OFFSET 2",
    "SELECT id FROM o OFFSET 2",
    "SELECT id, price FROM o ORDER BY price DESC, id NULLS FIRST LIMIT 5 OFFSET 2",
    "SELECT id FROM o ORDER BY day, id DESC NULLS LAST LIMIT 5",
    "SELECT DISTINCT customer, day FROM o LIMIT 3",
    "SELECT note, count(*) FROM o GROUP BY note",
    "SELECT day, count(note), sum(id), sum(price), min(moment), max(price) FROM o GROUP BY day",
    "SELECT avg(price), count(DISTINCT customer), sum(DISTINCT id), count(*) FILTER (WHERE id > 0) FROM o",
    "SELECT customer FROM o GROUP BY customer HAVING sum(id) > 10 ORDER BY count(*) DESC LIMIT 3",
    "SELECT sum(CASE WHEN price > 1 THEN id ELSE 0 END), max(coalesce(id, -1)) FROM o",
    "SELECT id > 0, count(*) FROM o GROUP BY 1",
    "SELECT a.id, b.day FROM o a JOIN o b ON a.customer = b.id AND a.price < b.price",
    "SELECT count(*) FROM o a, o b",
    "SELECT a.id, b.n FROM o a LEFT JOIN (SELECT customer, count(*) n FROM o GROUP BY 1) b USING (customer)",
    "SELECT a.id, b.id FROM o a FULL JOIN o b ON a.customer = b.id",
    "SELECT id FROM o a WHERE EXISTS (SELECT FROM o b WHERE b.customer = a.id AND b.price > 0)",
    "SELECT id FROM o a WHERE id NOT IN (SELECT customer FROM o)",
    "SELECT id FROM o WHERE price = (SELECT max(price) FROM o)",
    "SELECT max(id) FROM (SELECT id FROM o ORDER BY price LIMIT 10) cheap",
    "SELECT id FROM o UNION SELECT customer FROM o",
    "SELECT id, rank() OVER (ORDER BY price), price * 2, upper(note) FROM o",
]


class Mock:
    def __init__(self, server, driver, log):
        self.server, self.driver, self.log = server, driver, log

    def attach(self, name, kind, **changes):
        _, options, catalog_options, _ = SERVICES[kind]
        options = options | {"driver": self.driver} | changes
        self.server.execute(
            f"CREATE CONNECTION {name} TYPE {kind}{options_clause(options)}",
            f"CREATE FOREIGN CATALOG {name} USING CONNECTION {name}{options_clause(catalog_options)}",
        )

    def take_received(self):
        received = self.log.read_text().split("\0")[:-1]
        self.log.write_text("")
        return received

    def remote_sql(self, catalog, query):
        with self.server.connect() as connection:
            connection.execute("SET pushdown_costing = off")
            query = re.sub(r"\bo\b", f"{catalog}.sales.orders", query)
            plan = connection.execute(f"EXPLAIN {query}").fetchall()
        return [line.split("Remote SQL: ")[1] for (line,) in plan if "Remote SQL: " in line]


@pytest.fixture(scope="module")
def mock(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mock")
    driver, log = folder / "libmock.so", folder / "received"
    source = Path(__file__).with_name("mock_driver.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", driver, source], check=True)
    log.touch()
    with HeadgateServer(folder, environment={"MOCK_DRIVER_LOG": str(log)}) as server:
        mock = Mock(server, driver, log)
        for kind in SERVICES:
            mock.attach(kind, kind)
        yield mock


@pytest.mark.parametrize("kind", SERVICES)
def test_the_connection_string_is_built_from_the_options(mock, kind):
    mock.attach(f"new_{kind}", kind)
    mock.take_received()
    assert mock.server.query(f"SHOW SCHEMAS IN new_{kind}") == [("sales",)]
    assert mock.take_received()[0] == f"Driver={{{mock.driver}}};{SERVICES[kind][3]}"
    assert "sesame" not in repr(mock.server.query(f"DESCRIBE CONNECTION new_{kind}"))


@pytest.mark.parametrize("kind", SERVICES)
def test_what_is_sent_parses_in_the_dialect(mock, kind):
    statements = [sql for query in QUERIES for sql in mock.remote_sql(kind, query)]
    assert len(statements) >= len(QUERIES)
    mock.attach(f"checked_{kind}", kind)
    mock.take_received()
    mock.server.execute(f"CHECK CONNECTION checked_{kind}")
    probes = [text for text in mock.take_received() if "UNION ALL" in text]
    assert probes
    trees = [sqlglot.parse_one(sql, read=SERVICES[kind][0]) for sql in statements + probes]
    assert all(isinstance(tree, sqlglot.exp.Select) for tree in trees)
    for clause in (sqlglot.exp.Join, sqlglot.exp.Group, sqlglot.exp.Order):
        assert any(tree.find(clause) for tree in trees) == (kind != "salesforce_data_cloud")


# sqlglot takes much of any dialect in every other, so these are the spellings that it would let pass.
@pytest.mark.parametrize(
    ("kind", "query", "spelling"),
    [
        ("sqlserver", "SELECT id FROM o LIMIT 5", "TOP "),
        ("sqlserver", "SELECT count(*) FROM o", "count_big(*)"),
        ("sqlserver", "SELECT sum(id) FROM o", "AS DECIMAL(38, 0)"),
        ("sqlserver", "SELECT id FROM o ORDER BY id LIMIT 5", "IS NULL THEN"),
        ("teradata", "SELECT id FROM o LIMIT 5", "TOP 5"),
        ("oracle", "SELECT id FROM o LIMIT 5", "FETCH FIRST 5 ROWS ONLY"),
        ("snowflake", "SELECT id FROM o WHERE note <> 'a'", "COLLATE("),
        ("bigquery", "SELECT id FROM o WHERE price > 1.5", "BIGNUMERIC '1.5'"),
        ("bigquery", "SELECT id FROM o WHERE note = 'it''s'", r"'it\'s'"),
        ("databricks", "SELECT id FROM o WHERE note = 'it''s'", r"`note` = 'it\'s'"),
    ],
)
def test_spellings(mock, kind, query, spelling):
    assert spelling in mock.remote_sql(kind, query)[0]


@pytest.mark.parametrize(
    ("kind", "condition"),
    [
        ("sqlserver", "note <> 'a'"),
        ("sqlserver", "datetime = '2024-01-01 00:00:00.003'"),
        ("sqlserver", "fine > '2024-01-01'"),
        ("oracle", "note = ''"),
        ("teradata", "day < moment"),
        ("redshift", r"note = 'a\b'"),
        ("databricks", "note = '${a}'"),
        ("databricks", "wide = 1"),
        ("databricks", "price = 0.0000000000000000000000001"),
    ],
)
def test_a_doubtful_condition_stays_local(mock, kind, condition):
    assert "WHERE" not in mock.remote_sql(kind, f"SELECT id FROM o WHERE {condition}")[0]


@pytest.mark.parametrize(
    ("kind", "column", "expected"),
    [
        ("sqlserver", "datetimeoffset", "timestamp with time zone"),
        ("oracle", "number", "numeric"),
        ("oracle", "zoned", "timestamp with time zone"),
        ("oracle", "timestamp", "timestamp without time zone"),
        ("teradata", "zoned", "timestamp with time zone"),
        ("redshift", "timestamptz", "timestamp with time zone"),
        ("snowflake", "timestamp_tz", "timestamp with time zone"),
        ("bigquery", "timestamp", "timestamp with time zone"),
        ("databricks", "timestamp", "timestamp with time zone"),
    ],
)
def test_types(mock, kind, column, expected):
    assert (column, expected, None) in mock.server.query(f"DESCRIBE {kind}.sales.orders")


def test_a_missing_driver_is_named(mock):
    mock.attach("absent", "snowflake", driver="No Such Driver")
    with pytest.raises(psycopg.OperationalError, match='ODBC driver "No Such Driver" is not installed'):
        mock.server.query("SHOW SCHEMAS IN absent")


def test_a_drivers_message_loses_the_password(mock):
    mock.attach("refusing", "snowflake", user="refused", password="open};sesame")
    with pytest.raises(psycopg.OperationalError, match=r"no login with PWD=\*+;") as raised:
        mock.server.query("SHOW SCHEMAS IN refusing")
    assert "sesame" not in str(raised.value)


@pytest.mark.parametrize(
    ("kind", "changes", "message"),
    [
        ("sqlserver", {"host": "a\nport = 1"}, 'option "host" has a character'),
        ("sqlserver", {"trustServerCertificate": "yes"}, "must be one of: true, false"),
        ("sqlserver", {"sslrootcert": "/a.crt"}, "is for FreeTDS only"),
        ("snowflake", {"driver": "a};b={c"}, 'option "driver" has a character'),
        ("snowflake", {"service": "oracle"}, 'invalid option "service"'),
        ("sqlserver", {"driver": "FreeTDS", "password": "a};b"}, 'option "password" has a character'),
        ("sqlserver", {"driver": "FreeTDS", "password": "ä"}, 'option "password" has a character'),
        ("teradata", {"password": "a};b"}, 'option "password" has a character'),
        ("bigquery", {"GoogleServiceAccountKeyJson": "sesame"}, "must be a JSON object"),
        ("salesforce_data_cloud", {"driver": ""}, 'option "driver" is required'),
    ],
)
def test_bad_options_are_refused(mock, kind, changes, message):
    with pytest.raises(psycopg.DatabaseError, match=message):
        mock.attach("bad", kind, **changes)
