"""The views and functions of the catalogs, over a PostgreSQL source and in that source itself."""

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from access.access_helpers import create_user

SHOP = """
CREATE SCHEMA sales;
CREATE TABLE customers (
    id integer PRIMARY KEY,
    name varchar(40) NOT NULL DEFAULT 'nobody',
    "Region" character(2) CHECK ("Region" IN ('N', 'S')),
    tags text[],
    rating integer DEFAULT 1 + 2 * 3,
    born date,
    wakes time(2),
    waits interval day to second(1),
    profile jsonb,
    UNIQUE (name, "Region") INCLUDE (born) DEFERRABLE INITIALLY DEFERRED
);
CREATE TABLE sales.orders (
    id bigint,
    line smallint,
    customer integer REFERENCES customers MATCH FULL ON DELETE SET NULL ON UPDATE CASCADE,
    price numeric(9,2) CHECK (price > 0 AND (line < 10 OR price + 2 * line - 1 < (id + 1) * 3)),
    doubled numeric GENERATED ALWAYS AS (price * 2) STORED,
    placed timestamptz(3) DEFAULT now(),
    note varchar CHECK (NOT note LIKE 'a(%' AND length(note || ')') > abs(-line) OR note IS NOT NULL),
    PRIMARY KEY (id, line)
);
CREATE TABLE sales."Late Returns" (line smallint, "order" bigint, why bytea);
ALTER TABLE sales."Late Returns" ADD FOREIGN KEY (line, "order") REFERENCES sales.orders (line, id) NOT VALID;
CREATE INDEX recent ON sales.orders (placed DESC, customer NULLS FIRST, id DESC NULLS LAST) INCLUDE (price)
    WHERE line = 1 AND price > 2;
CREATE UNIQUE INDEX computed ON sales.orders (lower(note), (id + line), line);
CREATE INDEX by_tag ON customers USING gin (tags);
CREATE VIEW names AS SELECT id, name FROM customers WHERE id > 0;
COMMENT ON SCHEMA sales IS 'What was sold';
COMMENT ON TABLE customers IS 'Who buys';
COMMENT ON COLUMN sales.orders.price IS 'In euros';
COMMENT ON INDEX sales.recent IS 'For reports';
COMMENT ON CONSTRAINT orders_pkey ON sales.orders IS 'A line of an order';
"""
OURS = "IN ('public', 'sales')"
CLASSES = f"FROM pg_class c WHERE relnamespace::regnamespace::text {OURS}"
KEYS = f"FROM pg_constraint WHERE connamespace::regnamespace::text {OURS}"
# The names of NOT NULL checks hold OIDs.
NAME = r"regexp_replace(constraint_name, '^\d+_\d+', '')"
QUERIES = {
    "schemata": f"SELECT catalog_name, schema_name FROM information_schema.schemata WHERE schema_name {OURS}",
    "tables": "SELECT to_jsonb(t) - 'is_insertable_into' FROM information_schema.tables t "
    f"WHERE table_schema {OURS}",
    "columns": "SELECT to_jsonb(c) - 'is_updatable' FROM information_schema.columns c "
    f"WHERE table_schema {OURS}",
    "views": "SELECT to_jsonb(v) - 'is_updatable' - 'is_insertable_into' FROM information_schema.views v "
    f"WHERE table_schema {OURS}",
    "table_constraints": f"SELECT {NAME}, to_jsonb(k) - 'constraint_name' "
    "FROM information_schema.table_constraints k "
    f"WHERE table_schema {OURS}",
    "check_constraints": f"SELECT {NAME}, constraint_schema, check_clause "
    "FROM information_schema.check_constraints "
    f"WHERE constraint_schema {OURS}",
    **{
        view: f"SELECT * FROM information_schema.{view} WHERE {column} {OURS}"
        for view, column in {
            "key_column_usage": "table_schema",
            "referential_constraints": "constraint_schema",
            "constraint_column_usage": "table_schema",
            "constraint_table_usage": "table_schema",
            "column_udt_usage": "table_schema",
            "element_types": "object_schema",
        }.items()
    },
    **{
        view: f"SELECT * FROM information_schema.{view} WHERE table_schema {OURS} "
        "AND privilege_type = 'SELECT'"
        for view in ["table_privileges", "role_table_grants", "column_privileges"]
    },
    "character_sets": "SELECT * FROM information_schema.character_sets",
    **{
        view: f"SELECT * FROM {view} WHERE schemaname {OURS}"
        for view in ["pg_tables", "pg_views", "pg_indexes"]
    },
    "pg_stat_user_tables": "SELECT relid::regclass, n_live_tup, idx_scan "
    f"FROM pg_stat_user_tables WHERE schemaname {OURS}",
    "pg_stat_user_indexes": "SELECT indexrelid::regclass, idx_scan "
    f"FROM pg_stat_user_indexes WHERE schemaname {OURS}",
    "constraints": "SELECT conname, pg_get_constraintdef(oid), pg_get_constraintdef(oid, true), "
    f"obj_description(oid, 'pg_constraint') {KEYS}",
    "defaults": "SELECT adrelid::regclass, adnum, pg_get_expr(adbin, adrelid), pg_get_expr(adbin, "
    "adrelid, true) "
    "FROM pg_attrdef",
    "indexes": "SELECT relname, pg_get_indexdef(oid), ARRAY(SELECT pg_get_indexdef(c.oid, n, pretty) "
    f"FROM generate_series(0, 5) n, unnest(ARRAY[false, true]) pretty ORDER BY n, pretty) {CLASSES}",
    "index_properties": "SELECT relname, ARRAY(SELECT pg_index_column_has_property(c.oid, n, property) "
    "FROM generate_series(0, 3) n, unnest('{asc,desc,nulls_first,nulls_last,orderable,other}'::text[]) "
    "property "
    "ORDER BY n, property), pg_index_has_property(oid, 'backward_scan'), "
    f"pg_indexam_has_property(relam, 'can_order') {CLASSES}",
    "relations": "SELECT relname, pg_table_is_visible(oid), obj_description(oid), obj_description(oid, "
    "'pg_class'), "
    "obj_description(oid, 'pg_proc'), col_description(oid, 4), col_description(oid, 99), "
    "pg_get_viewdef(oid), "
    f"has_table_privilege(oid, 'select'), to_regclass(oid::regclass::text) = oid {CLASSES}",
    "names": "SELECT to_regclass('orders'), to_regclass('sales.orders'), to_regclass('nowhere.orders'), "
    "to_regnamespace('sales'), obj_description('sales'::regnamespace, 'pg_namespace'), "
    "pg_get_viewdef('names', true), "
    """has_column_privilege('customers', 'Region', 'SELECT'), has_column_privilege('customers', 99::int2, """
    """'SELECT'), """
    """has_any_column_privilege('sales."Late Returns"', 'insert, select'), has_schema_privilege('sales', """
    """'usage')""",
}


@pytest.fixture(scope="module")
def shop(postgres, module_headgate):
    """The source, and Headgate's connection to a catalog of the same name."""
    database = postgres.create_database()
    database.execute(SHOP)
    module_headgate.attach(database.dbname, database)
    yield database
    module_headgate.execute(
        f"DROP CATALOG {database.dbname}", f"DROP CONNECTION {database.dbname}_connection"
    )
    postgres.drop_database(database)


@pytest.mark.parametrize("name", QUERIES)
def test_a_source_looks_as_it_does_to_itself(module_headgate, shop, name):
    sql = f"SELECT replace(q::text, '{shop.user}', 'admin') FROM ({QUERIES[name]}) q ORDER BY 1"
    expected = shop.query(sql)
    assert expected
    with module_headgate.connect(dbname=shop.dbname) as connection:
        assert connection.execute(sql).fetchall() == expected


def test_only_temporary_tables_are_writable(module_headgate, shop):
    with module_headgate.connect(dbname=shop.dbname) as connection:
        connection.execute("CREATE TEMPORARY TABLE scratch (id integer)")
        tables = connection.execute(
            "SELECT table_name, table_type, is_insertable_into, has_table_privilege(table_name, 'UPDATE'), "
            "(SELECT count(*) FROM information_schema.table_privileges p WHERE p.table_name = t.table_name) "
            "FROM information_schema.tables t WHERE table_name IN ('customers', 'scratch') ORDER BY 1"
        ).fetchall()
    assert tables == [
        ("customers", "BASE TABLE", "NO", False, 1),
        ("scratch", "LOCAL TEMPORARY", "YES", True, 7),
    ]


def test_a_table_is_as_large_as_its_files(headgate, tmp_path):
    for name, rows in [("a", 10), ("b", 1000)]:
        pq.write_table(pa.table({"n": range(rows)}), tmp_path / f"{name}.parquet")
    headgate.add_parquet_table("numbers", tmp_path / "*.parquet")
    sizes = "SELECT pg_table_size('numbers'), pg_total_relation_size('numbers'), pg_database_size('main')"
    total = sum(path.stat().st_size for path in tmp_path.glob("*.parquet"))
    assert headgate.query(sizes) == [(total, total, total)]
    for path in tmp_path.glob("*.parquet"):
        path.unlink()
    assert headgate.query("SELECT pg_table_size('numbers')") == [(None,)]


@pytest.mark.parametrize("columns", ["", '(first, "Second")'])
def test_the_text_of_a_view_makes_it_again(module_headgate, columns):
    with module_headgate.connect(autocommit=False) as connection:
        connection.execute(f"CREATE VIEW original {columns} AS SELECT 1 AS a, 2, 3 AS c -- three")
        [(text,)] = connection.execute("SELECT pg_get_viewdef('original')")
        connection.execute(f"CREATE VIEW copied AS {text}")
        made = [connection.execute(f"TABLE {view}") for view in ("original", "copied")]
        original, copied = ([[column.name for column in rows.description], *rows] for rows in made)
        assert copied == original
        connection.rollback()


def test_privileges_are_those_that_statements_get(headgate):
    headgate.execute(
        "CREATE CATALOG home",
        "CREATE SCHEMA home.work",
        "CREATE VIEW home.work.mine AS SELECT 1 AS a",
        "CREATE VIEW private AS SELECT 1 AS b",
        "CREATE FUNCTION hidden() RETURN 42",
    )
    [(function, view)] = headgate.query("SELECT 'hidden'::regproc::oid, 'private'::regclass::oid")
    guest = create_user(headgate, "guest")
    headgate.execute("ALTER CATALOG home OWNER TO guest")
    assert headgate.query(
        "SELECT has_table_privilege('guest', 'home.work.mine', 'SELECT'), "
        "has_table_privilege('guest', 'private', 'SELECT'), "
        "has_function_privilege('guest', 'hidden()', 'EXECUTE'), "
        "has_database_privilege('guest', 'home', 'CREATE'), "
        "has_schema_privilege('guest', 'public', 'USAGE'), "
        "pg_has_role('guest', 'admin', 'MEMBER'), pg_has_role('admin', 'guest', 'MEMBER')"
    ) == [(True, False, False, True, False, False, True)]
    with guest.connect(dbname="home") as connection:
        assert connection.execute(
            f"SELECT pg_get_functiondef({function}), pg_get_viewdef({view}), "
            "has_database_privilege('main', 'CONNECT'), "
            "ARRAY(SELECT table_name::text FROM information_schema.columns WHERE table_schema !~ '_')"
        ).fetchall() == [(None, None, False, ["mine"])]
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute("SELECT pg_database_size('main')")
