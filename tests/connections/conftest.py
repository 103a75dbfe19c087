import pytest

from harness.odbc import OverOdbc


@pytest.fixture(params=["postgres", "mariadb", "sqlite", "postgres_odbc", "mariadb_odbc"])
def any_database(request, headgate):
    """Each kind of source in turn, as the catalog src with the connection src_connection."""
    database = request.getfixturevalue(request.param.removesuffix("_odbc") + "_database")
    database.execute("CREATE TABLE numbers (n integer, word varchar(10))")
    database.execute("INSERT INTO numbers VALUES (1, 'one'), (2, 'two'), (3, NULL)")
    headgate.attach(
        "src", OverOdbc(database) if request.param.endswith("_odbc") else database, max_connections=1
    )
    database.kind = request.param
    return database
