import pytest

from harness.routes import ROUTES, by_route, database_of


@pytest.fixture(params=ROUTES)
def any_database(request, headgate):
    """Each kind of source in turn, as the catalog src with the connection src_connection."""
    database, database_schema = database_of(request, request.param)
    database.execute("CREATE TABLE numbers (n integer, word varchar(10))")
    database.execute("INSERT INTO numbers VALUES (1, 'one'), (2, 'two'), (3, NULL)")
    headgate.attach("src", by_route(database, request.param), max_connections=1)
    database.kind, database.schema = request.param, database_schema
    return database
