"""Small tables of every kind, with random columns and rows, and their copies in the oracle.

Each has a unique `id`, and a name that no other catalog has, which is its name in the oracle too.
"""

from differential.typed.kinds import KINDS, TYPES, column_name, parts, words
from federation.generated import values
from federation.generated.tables import POSTGRES_TYPES, as_table, fill_source, with_id
from federation.generated.values import Storage
from harness.endpoint import Endpoint
from harness.headgate import quote
from harness.sqlite import SqliteDatabase

COLUMNS_PER_TABLE = 12
NULL_SHARE = 0.15
ROW_COUNTS = [0, 1, 5, 5, 8, 8, 8, 13, 13]
RARE_TYPES = {
    "timetz": parts("12:00:00+02|00:00:00-15:59|24:00:00+00|10:00:00+00"),
    "inet": words("10.0.0.1 10.0.0.0/8 ::1 0.0.0.0/0 ::ffff:1.2.3.4/120"),
    '"char"': words("r a f Z"),
    "regtype": words("integer text[] numeric"),
    "pg_lsn": words("0/0 16/B374D848 FFFFFFFF/FFFFFFFF"),
    "boolean[]": words("{t,f} {} {NULL}"),
    "date[]": words("{2024-02-29} {} {NULL,0001-01-01}"),
}
TOO_LATE_FOR_PARQUET = "294276-12-31 23:59:59"
VIEWS = """
    CREATE VIEW stacked AS SELECT id, k, 'lake' AS origin FROM public.lake_a
        UNION ALL SELECT id + 100, j, NULL FROM pg.public.pg_source_a;
    CREATE VIEW grouped AS SELECT coalesce(k, -99) AS id, count(*) AS total, sum(j) / 3.0 AS third,
        array_agg(id ORDER BY id) AS ids FROM my.{mariadb}.my_source_a GROUP BY 1;
    CREATE VIEW joined AS SELECT * FROM public.delta_a
        LEFT JOIN (SELECT id, k AS other, rank() OVER (ORDER BY j) FROM pg.public.pg_source_b) b USING (id)"""
POLICIES = """
    CREATE FUNCTION is_shown(n bigint) RETURN n % 3 <> 0;
    CREATE FUNCTION blurred(v bigint) RETURN v % 2"""
GUARDED_TABLES = ["main.public.lake_c", "pg.public.pg_source_c"]


def typed_columns(left_out=None):
    """A column of each type, and of each special kind of text, such as patterns and formats."""
    for name, kind in KINDS.items():
        type = kind.stored or kind.type
        if name in TYPES or type != "integer":
            texts = [text for text in kind.ordinary + kind.extreme if text != left_out]
            yield Storage(column_name(name), name, type, type, texts)
    for number, (type, texts) in enumerate(RARE_TYPES.items()):
        yield Storage(f"rare_{number}", type, type, type, texts)


def draw_table(random, candidates, id_type="integer"):
    """Columns and rows. The first two candidates, `k` and `j`, are always taken, for joins."""

    def value(column):
        return None if column.is_nullable and random.random() < NULL_SHARE else random.choice(column.values)

    others = random.sample(candidates[2:], min(COLUMNS_PER_TABLE, len(candidates) - 2))
    columns = with_id([*candidates[:2], *others], id_type)
    return columns, [[str(id), *map(value, columns[1:])] for id in range(random.choice(ROW_COUNTS))]


def creation(kind, name, columns, rows):
    """The statements that make a Delta or a temporary table."""

    def definition(column):
        if column.name == "id" and kind == "TEMP":
            return "id integer PRIMARY KEY"
        # Only so does a Delta table take arrays of any shape.
        return f"{column.name} {column.type.replace('[]', '[][]')}"

    tuples = [", ".join("NULL" if text is None else quote(text) for text in row) for row in rows]
    insertion = f"; INSERT INTO {name} VALUES ({'), ('.join(tuples)})" if rows else ""
    return f"CREATE {kind} TABLE {name} ({', '.join(map(definition, columns))}){insertion}"


def create_foreign_tables(random, headgate, oracle, postgres, mariadb, directory):
    lax = "SET sql_mode = 'STRICT_ALL_TABLES,ALLOW_INVALID_DATES'"
    postgres.execute(POSTGRES_TYPES)
    sources = [
        ("pg", postgres, values.POSTGRES, "integer", "%s", "SELECT", "abc"),
        ("my", mariadb, values.MARIADB, "integer", "%s", lax, "ab"),
        ("lite", SqliteDatabase(directory / "source.db"), values.SQLITE, "bigint", "?", "SELECT 1", "a"),
    ]
    for catalog, database, candidates, id_type, marker, setup, letters in sources:
        for name in (f"{catalog}_source_{letter}" for letter in letters):
            columns, rows = draw_table(random, candidates, id_type)
            fill_source(database, columns, {name: rows}, marker, setup)
            as_table(name, columns, rows).create_on_postgresql(oracle)
        headgate.attach(catalog, database, max_connections=random.choice([1, 4]))


def create_own_tables(random, session, oracle, directory):
    """Gives the statements that make the temporary ones."""
    for name in ("lake_a", "lake_b", "lake_c"):
        table = as_table(name, *draw_table(random, values.PARQUET))
        table.create_on_postgresql(oracle)
        table.create_on_headgate(session, directory / f"{name}.parquet")
    candidates = [*values.PARQUET[:2], *typed_columns(left_out=TOO_LATE_FOR_PARQUET)]
    for name in ("delta_a", "delta_b", "delta_c", "delta_d"):
        statements = creation("", name, *draw_table(random, candidates))
        oracle.execute(statements)
        session.execute(statements)
    candidates = [*values.PARQUET[:2], *typed_columns()]
    temporary = "; ".join(
        creation("TEMP", f"temp_{letter}", *draw_table(random, candidates)) for letter in "abc"
    )
    oracle.execute(temporary)
    return temporary


def guard_tables(session, oracle):
    session.execute(POLICIES)
    for table in GUARDED_TABLES:
        session.execute(f"ALTER TABLE {table} SET ROW FILTER is_shown ON (id)")
        session.execute(f"ALTER TABLE {table} ALTER k SET MASK blurred")
        name = table.split(".")[-1]
        oracle.execute(f"DELETE FROM {name} WHERE id % 3 = 0; UPDATE {name} SET k = k % 2")


def create_reader(headgate, session):
    session.execute("CREATE USER reader PASSWORD 'password-of-reader'")
    for catalog in ("main", "pg", "my", "lite"):
        session.execute(f"GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG {catalog} TO reader")
    session.execute("GRANT MODIFY ON CATALOG main TO reader")
    return Endpoint(headgate.port, "reader", "password-of-reader", headgate.dbname)
