"""ALTER CONNECTION and REFRESH FOREIGN."""

import re

import psycopg
import pytest

from harness.headgate import options_clause
from harness.process import wait_until

SESSIONS = """SELECT pid FROM pg_stat_activity WHERE datname = current_database()
              AND pid <> pg_backend_pid() AND backend_type = 'client backend'"""


@pytest.fixture
def source(headgate, postgres_database):
    postgres_database.execute("CREATE TABLE numbers AS SELECT 1 AS n")
    headgate.attach("src", postgres_database)
    return postgres_database


def alter_options(source, **changes):
    return f"ALTER CONNECTION src_connection{options_clause(source.connection_options() | changes)}"


def test_new_options_replace_the_old_and_close_their_connections(headgate, source):
    assert headgate.query("TABLE src.public.numbers") == [(1,)]
    headgate.execute(alter_options(source, password="wrong", max_connections=3))
    wait_until(lambda: source.query(SESSIONS) == [], "the old connections to close")
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        headgate.query("TABLE src.public.numbers")

    headgate.execute(alter_options(source))
    headgate.restart()
    assert headgate.query("TABLE src.public.numbers") == [(1,)]
    facts = dict(headgate.query("DESCRIBE CONNECTION src_connection"))
    assert facts["Options"] == f"host={source.host}, port={source.port}, user={source.user}"
    assert facts["Url"] == f"postgresql://{source.host}:{source.port}"
    assert facts["Credential Type"] == "USERNAME_PASSWORD"


def test_connections_opened_before_the_commit_are_closed_too(headgate, source):
    with headgate.connect(autocommit=False) as connection:
        connection.execute(alter_options(source, max_connections=3))
        headgate.query("TABLE src.public.numbers")
        old = set(source.query(SESSIONS))
    headgate.query("TABLE src.public.numbers")
    assert old
    wait_until(lambda: not old & set(source.query(SESSIONS)), "the old connections to close")


def test_a_transaction_keeps_its_snapshot_through_a_change_of_options(headgate, source):
    with headgate.connect() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        reader.execute("TABLE src.public.numbers")
        source.execute("UPDATE numbers SET n = 2")
        headgate.execute(alter_options(source, max_connections=3))
        assert reader.execute("TABLE src.public.numbers").fetchall() == [(1,)]
        reader.execute("COMMIT")
        assert reader.execute("TABLE src.public.numbers").fetchall() == [(2,)]


def test_alterations_roll_back_and_merge(headgate, source):
    with headgate.connect(autocommit=False) as connection:
        connection.execute(alter_options(source, password="wrong"))
        connection.rollback()
        assert (
            connection.execute("ALTER CONNECTION src_connection RENAME TO shop").statusmessage
            == "ALTER CONNECTION"
        )
        headgate.execute(
            alter_options(source, max_connections=3), "ALTER CONNECTION src_connection SET OWNER TO admin"
        )
    assert headgate.query("TABLE src.public.numbers") == [(1,)]
    assert "max_connections=3" in dict(headgate.query("DESCRIBE CONNECTION shop"))["Options"]
    assert [(row[0], row[1], row[3]) for row in headgate.query("SHOW CONNECTIONS")] == [
        ("shop", "postgresql", "admin")
    ]


def test_bad_statements_say_what_is_wrong(headgate, source):
    headgate.attach("other", source)
    for sql, message in [
        ("ALTER CONNECTION none RENAME TO x", 'connection "none" does not exist'),
        ("ALTER CONNECTION src_connection RENAME TO other_connection", "already exists"),
        ("ALTER CONNECTION src_connection OWNER TO nobody", 'role "nobody" does not exist'),
        ("ALTER CONNECTION src_connection OPTIONS (password 'sesame')", 'option "host" is required'),
        ("ALTER CONNECTION src_connection OPTIONS (password sesame)", "syntax error"),
        ("BEGIN READ ONLY; ALTER CONNECTION src_connection OWNER TO CURRENT_USER", "read-only transaction"),
        ("REFRESH FOREIGN CATALOG main", "not a foreign catalog"),
        ("REFRESH FOREIGN SCHEMA src.none", 'schema "none" does not exist'),
        ("REFRESH FOREIGN TABLE src.public.none", "does not exist"),
    ]:
        with pytest.raises(psycopg.DatabaseError, match=message) as raised:
            headgate.execute(sql)
        assert "sesame" not in raised.value.diag.message_primary
    assert "sesame" not in headgate.log()


@pytest.mark.parametrize(
    "statement",
    [
        "REFRESH FOREIGN CATALOG src",
        "REFRESH FOREIGN SCHEMA src.public",
        "REFRESH FOREIGN TABLE src.public.numbers",
        "ANALYZE src.public.numbers",
    ],
)
def test_refresh_reads_the_statistics_again(headgate, source, statement):
    source.execute("ANALYZE numbers")
    headgate.query("TABLE src.public.numbers")
    source.execute("INSERT INTO numbers SELECT generate_series(2, 777)", "ANALYZE numbers")
    headgate.execute(statement)
    estimate = re.search(r"rows=(\d+)", repr(headgate.query("EXPLAIN TABLE src.public.numbers")))
    assert int(estimate[1]) >= 777
