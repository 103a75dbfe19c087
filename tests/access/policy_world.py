"""One table of staff in Parquet, PostgreSQL, MariaDB and SQLite, hidden from the user `ann` in several ways.

She may see the rows of the region "east", and the last four digits of each `ssn`. In every other row the
salary is 0 and the code is a word, so that a division or a cast fails if it ever meets one.
"""

import contextlib
from dataclasses import dataclass

from access_helpers import add_table, create_user

from harness.sqlite import SqliteDatabase

COLUMNS = {
    "id": "integer",
    "region": "varchar(10)",
    "code": "varchar(20)",
    "salary": "integer",
    "ssn": "varchar(20)",
}
# MariaDB takes the third and the fourth for the first.
REGIONS = ["east", "west", "EAST", "east ", None]
ROWS = [
    (
        n,
        region,
        str(n) if region == "east" else f"secret{n}",
        10 * n if region == "east" else 0,
        f"secret-{n:04}",
    )
    for n, region in enumerate(REGIONS * 12, start=1)
]
VISIBLE_COUNT = 12
STORES = ["lake", "postgres", "mariadb", "sqlite"]
# The first three are tables with policies, and the others read a table that has none.
GUARDS = ["simple", "lookup", "exclusion", "view", "function"]
MODES = ["", "SET optimizer = off", "SET pushdown = off", "SET pushdown_costing = off"]

FUNCTIONS = [
    "CREATE FUNCTION in_east(region STRING) RETURN current_user = 'admin' OR region = 'east'",
    """CREATE FUNCTION is_assigned(place STRING)
       RETURN EXISTS (SELECT FROM assignments a WHERE a.who = current_user AND a.region = place)""",
    # No scan can apply this one ahead of time, as it can a join's keys.
    """CREATE FUNCTION is_not_foreign(place STRING) RETURN NOT EXISTS
       (SELECT FROM assignments a WHERE a.who = current_user AND a.region IS DISTINCT FROM place)""",
    """CREATE FUNCTION as_assigned(ssn STRING, place STRING)
       RETURN coalesce((SELECT right(ssn, 4) FROM assignments WHERE region = place), ssn)""",
    """CREATE FUNCTION last_four(ssn STRING)
       RETURN CASE WHEN current_user = 'admin' THEN ssn ELSE right(ssn, 4) END""",
]
JOINING_QUERY = """SELECT id, s.region, code, salary, right(ssn, 4) AS ssn
                   FROM {}.plain s JOIN assignments a ON a.region = s.region AND a.who = current_user"""
EXCLUDING_QUERY = (
    "SELECT id, region, code, salary, right(ssn, 4) AS ssn FROM {}.plain WHERE is_not_foreign(region)"
)


@dataclass
class World:
    server: object
    ann: object
    sources: dict
    schemas: dict
    files: object

    def relation(self, store, guard):
        stored = {"view": f"{store}_view", "function": f"{store}_rows()"}
        return stored.get(guard, f"{self.schemas[store]}.{guard}")


def fill(database, names):
    columns = ", ".join(f"{name} {kind}" for name, kind in COLUMNS.items())
    values = ", ".join(str(row).replace("None", "NULL") for row in ROWS)
    for name in names:
        database.execute(f"CREATE TABLE {name} ({columns})", f"INSERT INTO {name} VALUES {values}")


def guard_store(server, store, schema):
    server.execute(
        f"ALTER TABLE {schema}.simple SET ROW FILTER in_east ON (region)",
        f"ALTER TABLE {schema}.lookup SET ROW FILTER is_assigned ON (region)",
        f"ALTER TABLE {schema}.exclusion SET ROW FILTER is_not_foreign ON (region)",
        f"ALTER TABLE {schema}.simple ALTER COLUMN ssn SET MASK last_four",
        f"ALTER TABLE {schema}.lookup ALTER COLUMN ssn SET MASK as_assigned USING COLUMNS (region)",
        f"ALTER TABLE {schema}.exclusion ALTER COLUMN ssn SET MASK last_four",
        f"CREATE VIEW {store}_view AS {JOINING_QUERY.format(schema)}",
        f"CREATE FUNCTION {store}_rows() RETURNS TABLE RETURN {EXCLUDING_QUERY.format(schema)}",
        f"GRANT USE CATALOG ON CATALOG {schema.split('.')[0]} TO ann",
        f"GRANT USE SCHEMA ON SCHEMA {schema} TO ann",
        f"GRANT SELECT ON {schema}.simple, {schema}.lookup, {schema}.exclusion, {store}_view TO ann",
        f"GRANT EXECUTE ON FUNCTION {store}_rows TO ann",
    )


@contextlib.contextmanager
def open_world(server, postgres, mariadb, folder):
    tables = ["simple", "lookup", "exclusion", "plain"]
    sources = {
        "postgres": postgres.create_database(),
        "mariadb": mariadb.create_database(),
        "sqlite": SqliteDatabase(folder / "staff.db"),
    }
    for store, source in sources.items():
        fill(source, tables)
        server.attach(store, source)
    for name in tables:
        add_table(server, folder, name, **dict(zip(COLUMNS, zip(*ROWS, strict=True), strict=True)))
    add_table(server, folder, "assignments", who=["ann", "bob"], region=["east", "west"])
    server.execute(*FUNCTIONS)
    schemas = {
        "lake": "main.public",
        "postgres": "postgres.public",
        "mariadb": f"mariadb.{sources['mariadb'].dbname}",
        "sqlite": "sqlite.main",
    }
    ann = create_user(server, "ann")
    for store, schema in schemas.items():
        guard_store(server, store, schema)
    yield World(server, ann, sources, schemas, folder)
    postgres.drop_database(sources["postgres"])
