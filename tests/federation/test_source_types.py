"""Every type of every source arrives whole, or is an error that names the column."""

import psycopg
import pytest

from harness.odbc import OverOdbc


def described(endpoint, sql):
    with endpoint.connect() as connection:
        return [(column.name, column.type_display) for column in connection.execute(sql).description]


def test_postgres_types_keep_their_type_and_value(headgate, postgres_database):
    postgres_database.execute(
        "CREATE DOMAIN money2 AS numeric(9,2)",
        "CREATE DOMAIN price AS money2",
        """CREATE TABLE t AS SELECT g, g % 2 = 0 AS b, (g - 3000)::int2 AS s, g * -1234567890123 AS l,
             (g / 7.0)::real AS r, g / 7.0::float8 AS f, (g * 1.0001 - 2500)::numeric(12,4) AS n,
             (g * 10.0 ^ (g % 30))::numeric(38,3) AS wide, round(g / 7.0, g % 9) AS scales,
             (g * 1000)::numeric(9,-2) AS rounded, (g / 1e9)::numeric(12,11) AS tiny, (g / 4.0)::price AS p,
             nullif(repeat('é', g % 20), 'éé') AS t, g::varchar(6) AS v, g::char(6) AS c, g::name AS nm,
             int8send(g) AS y, date '1999-01-01' + g AS d, time '00:00' + g * interval '1.001 s' AS tm,
             timestamp(3) '1999-01-01' + g * interval '1 h' AS ts, to_timestamp(g * 1e5) AS tz,
             g * interval '1 mon -1 day 1 s' AS iv, md5(g::text)::uuid AS u, NULL::numeric(5,1) AS nothing,
             g::oid AS o, json_build_object('a', g) AS j, to_jsonb(ARRAY[g / 8.0]) AS jb,
             ARRAY[[g, NULL], [1, 2]] AS a, ARRAY[g::varchar(6), 'a b']::varchar(6)[] AS av
           FROM generate_series(1, 5000) g""",
    )
    headgate.attach("pg", postgres_database)
    assert described(headgate, "SELECT * FROM pg.public.t") == described(postgres_database, "SELECT * FROM t")
    expected = postgres_database.query_text("SELECT * FROM t ORDER BY g")
    assert headgate.query_text("SELECT * FROM pg.public.t ORDER BY g") == expected


def test_other_postgres_types_are_read_as_they_print(headgate, postgres_database):
    postgres_database.execute(
        "CREATE TYPE pair AS (a int, b int)",
        """CREATE TABLE t AS SELECT int4range(1, 5) AS r, ARRAY[point(1, 2)] AS a,
             ROW(NULL, NULL)::pair AS p, '10.0.0.1'::inet AS i, 'pg_class'::regclass AS c, '7'::xid AS x,
             tstzrange('2024-03-01 01:00+09', NULL) AS z""",
    )
    expected = postgres_database.query_text("SELECT * FROM t")
    postgres_database.execute(f"ALTER DATABASE {postgres_database.dbname} SET TimeZone = 'Asia/Tokyo'")
    headgate.attach("pg", postgres_database)
    assert headgate.query_text("SELECT * FROM pg.public.t WHERE p IS NOT NULL") == expected


def test_strings_inside_postgres_arrays_compare_by_bytes(headgate, postgres_database):
    postgres_database.execute(
        'CREATE TABLE t (a text[] COLLATE "en-US-x-icu", b text[] COLLATE "en-US-x-icu")',
        "INSERT INTO t VALUES ('{a}', '{B}'), ('{B}', '{a}')",
    )
    headgate.attach("pg", postgres_database)
    assert headgate.query("SELECT a FROM pg.public.t WHERE a < b") == [(["B"],)]


def test_postgres_in_another_encoding(headgate, postgres, postgres_database):
    postgres.maintenance.execute("CREATE DATABASE western ENCODING 'WIN1252' LOCALE 'C' TEMPLATE template0")
    western = type(postgres_database)(**vars(postgres_database) | {"dbname": "western"})
    western.execute("CREATE TABLE t (w text); INSERT INTO t VALUES ('€'), ('é'), ('z')")
    headgate.attach("pg", western)
    assert headgate.query("SELECT w FROM pg.public.t WHERE w > 'é' OR w = '😀'") == [("€",)]


MYSQL_COLUMNS = [
    # Declaration, literal, our type, our text.
    ("TINYINT UNSIGNED", "255", "int2", "255"),
    ("SMALLINT UNSIGNED", "65535", "int4", "65535"),
    ("MEDIUMINT", "-8388608", "int4", "-8388608"),
    ("INT(8) ZEROFILL", "42", "int8", "42"),
    ("BIGINT", "-9223372036854775808", "int8", "-9223372036854775808"),
    ("BIT(64)", "~0", "numeric(20,0)", "18446744073709551615"),
    ("DECIMAL(65,30)", "-" + "9" * 35 + "." + "9" * 30, "numeric(65,30)", "-" + "9" * 35 + "." + "9" * 30),
    ("DECIMAL(6,2) ZEROFILL", "1.5", "numeric(6,2)", "1.50"),
    ("DOUBLE", "0.1e0 + 0.2e0", "float8", "0.30000000000000004"),
    ("VARCHAR(3) COLLATE utf8mb4_bin", "'😀é '", "varchar(3)", "😀é "),
    ("VARCHAR(3) CHARSET utf16", "'😀'", "varchar(3)", "😀"),
    ("JSON", "'{\"a\": 1}'", "text", '{"a": 1}'),
    ("BINARY(3)", "'a'", "bytea", "\\x610000"),
    ("MEDIUMBLOB", "REPEAT(x'00ff', 200000)", "bytea", "\\x" + "00ff" * 200000),
    ("POINT", "POINT(0, 0)", "bytea", "\\x000000000101" + "00" * 19),
    ("DATE", "'2021-02-30'", "date", None),
    ("TIME", "'-838:59:59'", "interval", "-838:59:59"),
    ("YEAR", "0", "int2", "0"),
]
MARIADB_COLUMNS = [
    ("JSON", "'{\"a\":  1}'", "text", '{"a":  1}'),
    ("UUID", "'123e4567-e89b-12d3-a456-426655440000'", "text", "123e4567-e89b-12d3-a456-426655440000"),
    ("INET6", "'::1'", "text", "::1"),
]


def test_mysql_types(headgate, mariadb, mariadb_database):
    columns = MYSQL_COLUMNS + (MARIADB_COLUMNS if mariadb.is_mariadb else [])
    declarations, literals, types, texts = zip(*columns, strict=True)
    mariadb_database.execute(
        "SET sql_mode = 'ALLOW_INVALID_DATES'",
        f"CREATE TABLE t ({', '.join(f'c{at} {text}' for at, text in enumerate(declarations))})",
        f"INSERT INTO t VALUES ({', '.join(literals)})",
        "INSERT INTO t VALUES ()",
        "CREATE VIEW v AS SELECT c0 + 1 AS a, sum(c1) AS b, NULL AS c, avg(c7) AS d FROM t WHERE c0 > 0",
    )
    headgate.attach("my", mariadb_database)
    sql = f"SELECT * FROM my.{mariadb_database.dbname}.t ORDER BY c0"
    assert [type_name for _, type_name in described(headgate, sql)] == list(types)
    assert headgate.query_text(sql) == [texts, (None,) * len(texts)]
    assert headgate.query_text(f"SELECT * FROM my.{mariadb_database.dbname}.v") == [
        ("256", "65535", None, "1.500000")
    ]


def test_a_nul_in_mysql_text_is_an_error(headgate, mariadb_database):
    mariadb_database.execute("CREATE TABLE t (note TEXT); INSERT INTO t VALUES ('a\\0b')")
    headgate.attach("my", mariadb_database)
    with pytest.raises(psycopg.errors.CharacterNotInRepertoire, match='column "note"'):
        headgate.query(f"SELECT * FROM my.{mariadb_database.dbname}.t")


def test_sqlite_types(headgate, sqlite_database):
    sqlite_database.execute(
        """CREATE TABLE t (b BOOLEAN, y BLOB, n NUMERIC, p DECIMAL(5,2), r DOUBLE, t TEXT, loose);
           INSERT INTO t VALUES (1, x'00ff', 0.1 + 0.2, 1.005001, 9e999, 'NULL', 5),
                                (0, x'', 7, -3, 1e-300, 'X''00''', 'it''s')"""
    )
    headgate.attach("lite", sqlite_database)
    assert headgate.query_text("SELECT * FROM lite.main.t") == [
        ("t", "\\x00ff", "0.30000000000000004", "1.01", "Infinity", "NULL", "5"),
        ("f", "\\x", "7", "-3.00", "1e-300", "X'00'", "it's"),
    ]


@pytest.mark.parametrize(
    ("declared", "stored"),
    [
        ("INTEGER", "'abc'"),
        ("INTEGER", "1.5"),
        ("INTEGER", "printf('%.500c', 'x')"),
        ("REAL", "'abc'"),
        ("DECIMAL(3,1)", "1000"),
        ("TEXT", "x'61'"),
        ("TEXT", "'a' || char(0) || 'b'"),
        ("TEXT", "CAST(x'ff' AS TEXT)"),
        ("BLOB", "'a'"),
        ("BOOLEAN", "2"),
        ("DATE", "'today'"),
        ("TIMESTAMP", "1700000000"),
    ],
)
def test_a_sqlite_value_that_does_not_fit_is_an_error(headgate, sqlite_database, declared, stored):
    sqlite_database.execute(f"CREATE TABLE t (odd {declared}); INSERT INTO t VALUES ({stored})")
    headgate.attach("lite", sqlite_database)
    with pytest.raises(psycopg.DataError, match='catalog "lite".*column "odd"'):
        headgate.query("SELECT odd FROM lite.main.t")


@pytest.mark.parametrize("columns", ["g, s, l, r, f, d, u", "*"], ids=["in_blocks", "row_by_row"])
def test_postgres_over_odbc(headgate, postgres_database, columns):
    postgres_database.execute(
        """CREATE TABLE t AS SELECT g, g::int2 AS s, nullif(g, 7) * 1234567890123 AS l, (g / 7.0)::real AS r,
             g / 7.0::float8 AS f, date '1999-01-01' + g AS d, md5(g::text)::uuid AS u, g % 2 = 0 AS b,
             g / 7.0 AS n, repeat('😀', g % 2100) AS t, convert_to(repeat('a', g), 'UTF8') AS y,
             to_timestamp(g * 1e5 + 0.5) AS tz, time '00:00' + g * interval '1.001 s' AS tm
           FROM generate_series(1, 4200) g"""
    )
    headgate.attach("pg", OverOdbc(postgres_database))
    expected = postgres_database.query_text(f"SELECT {columns} FROM t ORDER BY g")
    assert headgate.query_text(f"SELECT {columns} FROM pg.public.t ORDER BY g") == expected
