"""A filter that cannot go exactly goes in a looser form, which spares rows and loses none."""

import re
from types import SimpleNamespace

import pytest

from harness.odbc import OverOdbc
from harness.postgres import PostgresDatabase
from harness.sqlite import SqliteDatabase

COLUMNS = "id integer PRIMARY KEY, word varchar(20), code char(4), price decimal(8,2), day date, moment {}"
WORDS = [
    "Kelvin",
    "\u212aelvin",
    "İstanbul",
    "ıstanbul",
    "ſtraße",
    "STRASSE",
    "Zoë",
    "zoe",
    "50%",
    "a_b",
    "a\\b",
]
WORDS += ["Ⱥbc", "ab", "ab ", "ab\t", "ab😀", "ab\ufffd", "AB", "aB9", "az", "aá", "b", "2024-09", "it's", ""]
MOMENTS = ["2024-02-29 23:59:59", "2024-03-01 00:00:00", "2024-03-10 02:30:00", "2024-03-31 23:30:00"]
FILLER = 300


def literal(text):
    return "'" + text.replace("'", "''") + "'"


def fill(database, moment_type, words, quote=literal):
    rows = [
        f"({id}, {quote(word)}, 'c{id % 3}', {id}.25, '{MOMENTS[id % 4][:10]}', '{MOMENTS[id % 4]}')"
        for id, word in enumerate(words)
    ]
    rows += [f"({1000 + id}, 'x{id}', 'none', -5, '2001-01-01', '2001-01-01')" for id in range(FILLER)]
    database.execute(
        f"CREATE TABLE t ({COLUMNS.format(moment_type)}); INSERT INTO t VALUES {', '.join(rows)}"
    )


@pytest.fixture(scope="module")
def world(module_headgate, postgres, mariadb, tmp_path_factory):
    pg, my = postgres.create_database(), mariadb.create_database()
    lite = SqliteDatabase(tmp_path_factory.mktemp("loose") / "loose.db")
    fill(pg, "timestamp", WORDS)
    fill(my, "datetime", WORDS, lambda word: literal(word.replace("\\", "\\\\")))
    fill(lite, "datetime", WORDS)
    sources = {"pg": pg, "my": my, "lite": lite, "pg_odbc": OverOdbc(pg), "my_odbc": OverOdbc(my)}
    for name, source in sources.items():
        module_headgate.attach(name, source)
    schemas = {"pg": "public", "my": my.dbname, "lite": "main"}
    tables = {name: f"{name}.{schemas[name.removesuffix('_odbc')]}.t" for name in sources}
    return SimpleNamespace(headgate=module_headgate, oracle=pg, my=my, lite=lite, tables=tables)


def check_spared(headgate, table, oracle, conditions, zone="UTC"):
    """The oracle's table is called t."""
    with headgate.connect() as ours, oracle.connect() as theirs:
        for session in (ours, theirs):
            session.execute(f"SET TimeZone = '{zone}'")
        for condition in conditions:
            query = f"SELECT id FROM {table} WHERE {condition} ORDER BY id"
            expected = theirs.execute(query.replace(table, "t")).fetchall()
            plan = "\n".join(line for (line,) in ours.execute(f"EXPLAIN ANALYZE {query}"))
            assert expected, condition
            assert ours.execute(query).fetchall() == expected, plan
            assert int(re.search(r"Fetched: queries=1 rows=(\d+)", plan)[1]) < FILLER, plan


SOURCES = ["pg", "my", "lite", "pg_odbc", "my_odbc"]


@pytest.mark.parametrize("source", SOURCES)
def test_letters_in_any_case(world, source):
    conditions = r"""lower(word) = 'kelvin'; word ILIKE 'KEL%'; lower(word) = 'istanbul'; word = 'Zoë'
        upper(word) = 'ISTANBUL'; upper(word) LIKE 'STRA%'; lower(word) IN ('zoë', 'ab'); word ILIKE '50\%'
        lower(word) = 'a\b'; word ILIKE 'A\\B'; word ILIKE '_BC'; 'ⱥbc' = lower(word); word ILIKE 'IT''S'
        upper(code) = 'C1'; code ILIKE 'C1%'"""
    check_spared(world.headgate, world.tables[source], world.oracle, re.split("[;\n]", conditions))


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Pacific/Kiritimati", "Etc/GMT+12"])
@pytest.mark.parametrize("source", SOURCES)
def test_moments_in_any_zone(world, source, zone):
    conditions = """moment >= timestamptz '2024-03-01 00:00Z'; day > timestamptz '2024-02-29 12:00Z'
        moment::date = '2024-02-29'; date_trunc('month', moment) = '2024-03-01'
        day IN ('2024-03-31', '2024-03-01')
        NOT moment < '2024-03-31 23:30'; date_trunc('year', day) = '2024-01-01'
        moment > '2020-01-01' AND date_trunc('quarter', moment::timestamptz) <= '2024-01-01'"""
    check_spared(world.headgate, world.tables[source], world.oracle, re.split("[;\n]", conditions), zone)


@pytest.mark.parametrize("source", ["pg", "my", "lite", "my_odbc"])
def test_numbers_against_a_double(world, source):
    conditions = [
        "price = 3.25::float8",
        "price >= 0.25::float8",
        "id < 3.5::float8",
        "price IN (1.25, 2.25)",
    ]
    check_spared(world.headgate, world.tables[source], world.oracle, conditions)


def test_what_sqlite_stores_in_other_forms(headgate, sqlite_database, postgres_database):
    table = f"""CREATE TABLE t
        (id integer, price decimal(8,2), ratio double precision, flag boolean, moment timestamp);
        INSERT INTO t VALUES (1, 1.004, 0.1, '1', '2024-3-1'), (2, 0.996, 0, 'true', '2024-02-29 24:00:00'),
        (3, 1, -0.1, 'f', '2024-03-01T00:00:00'), (4, NULL, 1e-310, '0', '2030-03-01 BC'),
        {", ".join(["(0, 7, 7, NULL, '2030-01-01')"] * FILLER)}"""
    sqlite_database.execute(table)
    postgres_database.execute(table)
    headgate.attach("lite", sqlite_database)
    conditions = ["price = 1", "price <= 1", "ratio = 0.1", "ratio <= 0", "ratio > 0 AND ratio < 1", "flag"]
    conditions += ["NOT flag", "moment = '2024-03-01'", "moment < '2024-03-02'"]
    check_spared(headgate, "lite.main.t", postgres_database, conditions)


def test_a_database_in_another_encoding(headgate, postgres):
    postgres.maintenance.execute(
        "CREATE DATABASE latin_words TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'"
    )
    western = PostgresDatabase(postgres.port, postgres.user, postgres.maintenance.password, "latin_words")
    oracle = postgres.create_database()
    for database in (western, oracle):
        fill(database, "timestamp", ["Zoë", "ZOË", "zoe", "ab", "ab "])
    headgate.attach("pg", western)
    conditions = ["word = 'ab'", "word IN ('Zoë', 'ab😀')", "lower(word) = 'zoë'", "word LIKE 'Z__'"]
    check_spared(headgate, "pg.public.t", oracle, [*conditions, "extract(year FROM day) = 2024"])


@pytest.mark.parametrize(
    "collation", ["CHARSET utf8mb4", "COLLATE utf8mb4_unicode_ci", "COLLATE utf8mb4_bin"]
)
def test_a_prefix_is_a_range_of_an_index(world, mariadb_database, collation):
    mariadb_database.execute(
        f"CREATE TABLE t AS SELECT * FROM {world.my.dbname}.t",
        f"ALTER TABLE t MODIFY word varchar(20) {collation}, ADD KEY (word)",
    )
    table = f"my.{mariadb_database.dbname}.t"
    patterns = ["ab%", "ab", "aB9%", "az%", "a%", "2024-09%", "a\\_b", "Zoë%", "ab %", "it's%"]
    check_spared(world.headgate, table, world.oracle, [f"word LIKE {literal(text)}" for text in patterns])

    plan = world.headgate.query(f"EXPLAIN SELECT id FROM {table} WHERE word LIKE 'ab%'")
    (sql,) = (line.split("Remote SQL: ")[1] for (line,) in plan if "Remote SQL: " in line)
    assert "range" in str(mariadb_database.query(f"EXPLAIN FORMAT=JSON {sql}"))
