"""The ways in which Headgate reaches the tests' databases."""

from harness.odbc import OverOdbc

SERVER_ROUTES = ["postgres", "mariadb", "postgres_odbc", "mariadb_odbc"]
ROUTES = [*SERVER_ROUTES, "sqlite"]


def database_of(request, route):
    """A new database, and the name of its schema."""
    kind = route.removesuffix("_odbc")
    database = request.getfixturevalue(f"{kind}_database")
    return database, {"postgres": "public", "sqlite": "main"}.get(kind) or database.dbname


def by_route(database, route):
    return OverOdbc(database) if route.endswith("_odbc") else database


def attach_route(request, headgate, route):
    """Attaches a new database as `src`, and gives it with the name of its schema."""
    database, schema = database_of(request, route)
    headgate.attach("src", by_route(database, route))
    return database, schema
