"""CHECK CONNECTION, on real servers."""

import psycopg
import pytest

from harness.headgate import options_clause


def check(headgate, connection):
    return {
        rule: (status, detail) for rule, status, _, detail in headgate.query(f"CHECK CONNECTION {connection}")
    }


def rules_with(report, wanted):
    return {rule: detail for rule, (status, detail) in report.items() if status == wanted}


def test_no_rule_is_wrong_on_the_supported_servers(headgate, any_database):
    report = check(headgate, "src_connection")
    assert rules_with(report, "turned off") == {}
    assert {"text_equality", "text_order", "like", "sum", "left_join", "sort"} <= set(
        rules_with(report, "ok")
    )
    if any_database.kind == "postgres":  # which has every rule, so each must have probes that use it
        assert rules_with(report, "not checked") == {}


def as_sqlserver(database):
    """Options that lead a connection of type sqlserver to PostgreSQL, which sorts nulls at the other end."""
    return database.connection_options() | {
        "driver": "PostgreSQL Unicode",
        "driver_options": f"Server={database.host};Port={database.port}",
    }


def lowest(headgate):
    with headgate.connect() as connection:
        connection.execute("SET pushdown_costing = off")
        return connection.execute("SELECT n FROM ms.public.numbers ORDER BY n NULLS FIRST LIMIT 1").fetchall()


def test_a_wrong_rule_is_off_until_the_options_change(headgate, postgres_database):
    postgres_database.execute("CREATE TABLE numbers AS SELECT * FROM (VALUES (1), (NULL)) AS rows (n)")
    options = options_clause(as_sqlserver(postgres_database))
    headgate.execute(
        f"CREATE CONNECTION ms TYPE sqlserver{options}",
        f"CREATE FOREIGN CATALOG ms USING CONNECTION ms{options_clause(postgres_database.catalog_options())}",
    )
    with pytest.raises(psycopg.DatabaseError, match="syntax error"):
        lowest(headgate)

    report = check(headgate, "ms")
    wrong = rules_with(report, "turned off")
    assert "the answer differs" in wrong["sort"]
    assert "syntax error" in wrong["limit"]
    assert "count_big" in wrong["count_aggregate"]
    assert {"integer_comparison", "text_equality", "inner_join", "sum"} <= set(rules_with(report, "ok"))
    assert lowest(headgate) == [(None,)]

    headgate.restart()
    headgate.execute("ALTER CONNECTION ms RENAME TO renamed")
    assert dict(headgate.query("DESCRIBE CONNECTION renamed"))["Disabled Rules"] == ", ".join(wrong)
    assert lowest(headgate) == [(None,)]

    headgate.execute(f"ALTER CONNECTION renamed{options}")
    assert "Disabled Rules" not in dict(headgate.query("DESCRIBE CONNECTION renamed"))
    with pytest.raises(psycopg.DatabaseError, match="syntax error"):
        lowest(headgate)


def test_a_check_does_not_speak_for_options_that_changed_meanwhile(headgate, sqlite_database):
    sqlite_database.execute("CREATE TABLE numbers (n integer)")
    headgate.attach("src", sqlite_database)
    options = options_clause(sqlite_database.connection_options() | {"max_connections": 2})
    with headgate.connect(autocommit=False) as connection:
        connection.execute("CHECK CONNECTION src_connection")
        headgate.execute(f"ALTER CONNECTION src_connection{options}")
        with pytest.raises(psycopg.errors.SerializationFailure):
            connection.commit()


def test_a_check_needs_a_database_and_a_login(headgate, postgres_database):
    options = postgres_database.connection_options() | {"password": "wrong"}
    headgate.execute(f"CREATE CONNECTION down TYPE postgresql{options_clause(options)}")
    with pytest.raises(psycopg.DatabaseError, match='option "database" is required'):
        headgate.execute("CHECK CONNECTION down")
    with pytest.raises(psycopg.OperationalError, match='connection "down": .*password authentication failed'):
        headgate.execute("CHECK CONNECTION down OPTIONS (database 'd')")
    assert "Disabled Rules" not in dict(headgate.query("DESCRIBE CONNECTION down"))
