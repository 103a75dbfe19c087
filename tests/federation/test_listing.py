"""What foreign catalogs tell pg_catalog: its contents, that it is current, and sources that are down."""

import contextlib
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness.faulty_link import FaultyLink
from harness.headgate import options_clause
from harness.odbc import OverOdbc
from harness.process import HOST, free_port, wait_until
from harness.routes import ROUTES, attach_route

# Every source can run this, and PostgreSQL's own catalog then says what to expect.
COMMON_TABLES = [
    """CREATE TABLE parents (a bigint NOT NULL, b bigint NOT NULL, code bigint DEFAULT 7, note text,
                             PRIMARY KEY (b, a))""",
    "CREATE UNIQUE INDEX by_code ON parents (code)",
    "CREATE TABLE children (id bigint NOT NULL PRIMARY KEY, x bigint, y bigint, z bigint,"
    " CONSTRAINT children_y_x_fkey FOREIGN KEY (y, x) REFERENCES parents (b, a)"
    "  ON DELETE CASCADE ON UPDATE SET NULL,"
    " CONSTRAINT children_z_fkey FOREIGN KEY (z) REFERENCES parents (code)"
    "  ON DELETE RESTRICT ON UPDATE CASCADE)",
    "CREATE INDEX by_pair ON children (y, x)",
    "CREATE INDEX by_z ON children (z)",
    "CREATE VIEW codes AS SELECT code FROM parents",
]

RICH_TABLES = """
    CREATE SCHEMA "Other"; COMMENT ON SCHEMA "Other" IS 'another';
    CREATE DOMAIN short AS varchar(5); CREATE DOMAIN shorter AS short;
    CREATE TABLE "Other"."Kinds" (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, gone int, tags text[]);
    ALTER TABLE "Other"."Kinds" DROP gone;
    CREATE TABLE items (
        id serial, price numeric(8,2) NOT NULL DEFAULT 1.5 CHECK (price > 0), name varchar(20) DEFAULT 'x',
        twice numeric GENERATED ALWAYS AS (price * 2) STORED, kind int,
        UNIQUE (name, price) DEFERRABLE INITIALLY DEFERRED);
    ALTER TABLE items ADD FOREIGN KEY (kind) REFERENCES "Other"."Kinds" MATCH FULL NOT VALID;
    CREATE INDEX odd ON items (lower(name), price DESC) INCLUDE (kind) WHERE kind > 1;
    CREATE INDEX hashed ON items USING hash (name);
    CREATE TABLE events (day date PRIMARY KEY) PARTITION BY RANGE (day);
    CREATE TABLE events_rest PARTITION OF events DEFAULT;
    CREATE TABLE nothing ();
    CREATE MATERIALIZED VIEW totals AS SELECT sum(price) FROM items;
    COMMENT ON TABLE items IS 'for sale'; COMMENT ON COLUMN items.name IS 'as it''s sold';
    COMMENT ON INDEX odd IS 'an index'; COMMENT ON CONSTRAINT items_price_check ON items IS 'a check';
"""

IN_SCHEMAS = "JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = ANY (%s)"
# A partitioned table is shown as a table, and a materialized view as a view.
RELATIONS = f"""SELECT c.relname, translate(c.relkind::text, 'pm', 'rv') FROM pg_class c {IN_SCHEMAS}
                AND c.relkind IN ('r', 'p', 'v', 'm') ORDER BY 1"""
COLUMNS = f"""SELECT c.relname, attname, format_type(atttypid, atttypmod), attnotnull
              FROM pg_attribute JOIN pg_class c ON c.oid = attrelid {IN_SCHEMAS}
              AND c.relkind IN ('r', 'p', 'v', 'm') AND attnum > 0 AND NOT attisdropped ORDER BY 1, attnum"""
KEYS = f"""SELECT c.relname, conname, contype::text, conkey, r.relname, confkey, confupdtype::text,
                  confdeltype::text, i.relname
           FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid LEFT JOIN pg_class r ON r.oid = confrelid
           LEFT JOIN pg_class i ON i.oid = conindid {IN_SCHEMAS} AND contype <> 'u' ORDER BY 1, 2"""
INDEXES = f"""SELECT c.relname, i.relname, indkey::text, indisunique, indisprimary
              FROM pg_index JOIN pg_class c ON c.oid = indrelid JOIN pg_class i ON i.oid = indexrelid
              {IN_SCHEMAS} ORDER BY 1, 2"""
DETAILS = [
    f"""SELECT c.relname, attname, attidentity::text, attgenerated::text, pg_get_expr(adbin, adrelid),
               col_description(c.oid, attnum)
        FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
        LEFT JOIN pg_attrdef ON adrelid = c.oid AND adnum = attnum {IN_SCHEMAS}
        AND c.relkind IN ('r', 'p') AND attnum > 0 AND NOT attisdropped ORDER BY 1, attnum""",
    f"""SELECT conname, pg_get_constraintdef(k.oid), obj_description(k.oid, 'pg_constraint')
        FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid {IN_SCHEMAS} ORDER BY 1""",
    f"""SELECT c.relname, pg_get_indexdef(c.oid), obj_description(c.oid, 'pg_class'),
               obj_description(n.oid, 'pg_namespace'), pg_get_viewdef(c.oid)
        FROM pg_class c {IN_SCHEMAS} AND c.relkind IN ('r', 'p', 'v', 'm', 'i')
        AND c.relname <> 'events_pkey' ORDER BY 1""",
]


def attach(request, headgate, kind):
    database, schema = attach_route(request, headgate, kind)
    database.execute("CREATE TABLE first (a bigint)")
    return database, schema


def columns(server, schema):
    return [(table, column) for table, column, _, _ in server.query(COLUMNS, [[schema]])]


@contextlib.contextmanager
def warnings_of(server):
    with server.connect() as connection:
        warnings = []
        connection.add_notice_handler(
            lambda notice: warnings.append(f"{notice.message_primary}: {notice.message_detail}")
        )
        yield connection, warnings


def foreign_schemas(connection):
    sql = "SELECT nspname FROM pg_namespace WHERE nspname LIKE '%.%' ORDER BY 1"
    return [name for (name,) in connection.execute(sql)]


@pytest.fixture(scope="module")
def mariadb(mysql_server_class):
    """A server of their own: other tests' statements would keep its list in doubt."""
    with mysql_server_class() as server:
        yield server


@pytest.fixture(scope="module")
def oracle(postgres):
    database = postgres.create_database()
    database.execute("CREATE TABLE first (a bigint)", *COMMON_TABLES)
    return database


@pytest.mark.parametrize("kind", ROUTES)
def test_tables_keys_and_indexes_are_listed(request, headgate, oracle, kind):
    database, schema = attach(request, headgate, kind)
    database.execute(*COMMON_TABLES)
    for sql in [RELATIONS, COLUMNS, KEYS, INDEXES]:
        assert headgate.query(sql, [[f"src.{schema}"]]) == oracle.query(sql, [["public"]])


def test_a_postgres_catalog_tells_what_the_source_does(headgate, postgres_database):
    postgres_database.execute(RICH_TABLES)
    headgate.attach("src", postgres_database)
    schemas = [["public", "Other"]]
    with headgate.connect(dbname="src") as connection:
        for sql in [RELATIONS, COLUMNS, KEYS, INDEXES, *DETAILS]:
            assert connection.execute(sql, schemas).fetchall() == postgres_database.query(sql, schemas)


def test_columns_are_listed_as_a_query_gives_them(headgate, postgres_database):
    postgres_database.execute(
        """CREATE DOMAIN short AS varchar(5); CREATE DOMAIN shorter AS short; CREATE TYPE mood AS ENUM ('ok');
           CREATE TABLE t (gone int, a shorter, b mood, c regclass); ALTER TABLE t DROP gone"""
    )
    headgate.attach("src", postgres_database)
    sql = """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
             WHERE attrelid = %s::oid AND attnum = %s"""
    with headgate.connect() as connection:
        result = connection.execute("SELECT * FROM src.public.t").pgresult
        listed = [
            connection.execute(sql, [result.ftable(at), result.ftablecol(at)]).fetchone() for at in range(3)
        ]
    assert listed == [("a", "character varying(5)"), ("b", "text"), ("c", "text")]


def test_mariadb_details(headgate, mariadb_database):
    mariadb_database.execute(
        """CREATE TABLE a (id int AUTO_INCREMENT PRIMARY KEY COMMENT 'its number', n int DEFAULT 3,
                           INDEX n (n), CONSTRAINT small CHECK (n < 9)) COMMENT 'the first';
           CREATE TABLE b (n int, UNIQUE n (n))"""
    )
    headgate.attach("src", mariadb_database)
    schemas = [[f"src.{mariadb_database.dbname}"]]
    assert headgate.query(DETAILS[0], schemas) == [
        ("a", "id", "d", "", None, "its number"),
        ("a", "n", "", "", "3", None),
        ("b", "n", "", "", None, None),
    ]
    # The two indexes have one name there, which they cannot have in one of PostgreSQL's schemas.
    assert headgate.query(DETAILS[1], schemas) == [
        ("a_pkey", "PRIMARY KEY (id)", None),
        ("b_n", "UNIQUE (n)", None),
        ("small", "CHECK ((`n` < 9))", None),
    ]
    assert [row[:3:2] for row in headgate.query(DETAILS[2], schemas)][0] == ("a", "the first")


def test_sqlite_details(headgate, sqlite_database):
    sqlite_database.execute(
        """CREATE TABLE Parent (id INTEGER PRIMARY KEY, "check" TEXT UNIQUE CHECK (length("check") > 1));
           CREATE TABLE child (p REFERENCES PARENT, q REFERENCES missing);
           CREATE INDEX some ON child (p DESC) WHERE p > 0;
           CREATE VIEW "as" (n) AS SELECT id FROM parent;
           CREATE VIEW broken AS SELECT * FROM missing"""
    )
    headgate.attach("src", sqlite_database)
    with headgate.connect(dbname="src") as connection:
        assert connection.execute(RELATIONS, [["main"]]).fetchall() == [
            ("Parent", "r"),
            ("as", "v"),
            ("child", "r"),
        ]
        assert [row[:2] for row in connection.execute(DETAILS[1], [["main"]])] == [
            ("Parent_check", 'CHECK ((length("check") > 1))'),
            ("Parent_check_key", 'UNIQUE ("check")'),
            ("Parent_pkey", "PRIMARY KEY (id)"),
            ("child_p_fkey", 'FOREIGN KEY (p) REFERENCES "Parent"(id)'),
        ]
        sql = """SELECT pg_get_viewdef('main."as"'::regclass), pg_get_expr(indpred, indrelid) FROM pg_index
                 WHERE indexrelid = 'main.some'::regclass"""
        assert connection.execute(sql).fetchall() == [(" SELECT id FROM parent;", "p > 0")]
    assert headgate.query("SHOW VIEWS IN src.main") == [("main", "as", "false")]


@pytest.mark.parametrize("kind", ROUTES)
def test_a_change_shows_in_the_next_statement(request, headgate, kind):
    database, schema = attach(request, headgate, kind)
    steps = [
        ("INSERT INTO first VALUES (1)", [("first", "a")]),
        ("ALTER TABLE first RENAME COLUMN a TO b", [("first", "b")]),
        ("CREATE TABLE second (c bigint)", [("first", "b"), ("second", "c")]),
        ("ALTER TABLE second RENAME TO third", [("first", "b"), ("third", "c")]),
        ("DROP TABLE first", [("third", "c")]),
    ]
    for change, expected in steps:
        database.execute(change)
        assert columns(headgate, f"src.{schema}") == expected


def test_an_unchanged_source_is_not_surveyed_again(headgate, postgres_database):
    postgres_database.execute("CREATE TABLE t (a int); CREATE TABLE log (a int); CREATE VIEW v AS TABLE t")
    headgate.attach("src", postgres_database)
    expected = columns(headgate, "src.public")
    postgres_database.execute("INSERT INTO log VALUES (1)")
    with (
        postgres_database.connect(autocommit=False) as locker,
        warnings_of(headgate) as (connection, warnings),
    ):
        locker.execute("CREATE TEMPORARY TABLE scratch (a serial PRIMARY KEY, b text); COMMIT")
        locker.execute("LOCK v")  # a survey would wait to read its text
        connection.execute("SET statement_timeout = '5s'")
        assert len(connection.execute(COLUMNS, [["src.public"]]).fetchall()) == len(expected) == 3
        assert warnings == []


def test_only_what_the_login_can_read_is_listed_on_postgres(headgate, postgres_database):
    reader = f"reader_{postgres_database.dbname}"
    postgres_database.execute(
        f"""CREATE USER {reader} PASSWORD 'p'; CREATE SCHEMA closed; CREATE TABLE closed.t (a int);
            CREATE TABLE hidden (a int PRIMARY KEY); CREATE TABLE open (a int REFERENCES hidden);
            GRANT SELECT ON open, closed.t TO {reader}"""
    )
    headgate.attach("src", postgres_database, user=reader, password="p")
    assert headgate.query(RELATIONS, [["src.public", "src.closed"]]) == [("open", "r")]
    assert headgate.query(KEYS, [["src.public"]]) == []
    postgres_database.execute(f"GRANT pg_read_all_data TO {reader}")
    assert len(headgate.query(RELATIONS, [["src.public", "src.closed"]])) == 3


def test_only_what_the_login_can_read_is_listed_on_mariadb(headgate, mariadb_database):
    reader = f"reader_{mariadb_database.dbname}"
    mariadb_database.execute(
        f"""CREATE USER {reader}@'{HOST}' IDENTIFIED BY 'p'; CREATE TABLE a (n int); CREATE TABLE b (n int);
            GRANT SELECT ON a TO {reader}@'{HOST}'; GRANT INSERT ON b TO {reader}@'{HOST}'"""
    )
    headgate.attach("src", mariadb_database, user=reader, password="p")
    assert columns(headgate, f"src.{mariadb_database.dbname}") == [("a", "n")]
    mariadb_database.execute(f"GRANT SELECT ON b TO {reader}@'{HOST}'")
    assert columns(headgate, f"src.{mariadb_database.dbname}") == [("a", "n"), ("b", "n")]


def test_a_change_that_mariadb_had_already_counted_is_seen(headgate, mariadb_database):
    mariadb_database.execute("CREATE TABLE t (a int)")
    headgate.attach("src", mariadb_database)
    schema = f"src.{mariadb_database.dbname}"
    waiting = "SELECT 1 FROM information_schema.processlist WHERE state LIKE 'Waiting for table metadata%'"
    with mariadb_database.connect(autocommit=False) as holder, ThreadPoolExecutor() as threads:
        holder.query("SELECT * FROM t")
        change = threads.submit(mariadb_database.execute, "ALTER TABLE t ADD b int")
        wait_until(lambda: mariadb_database.query(waiting), "the change to wait")
        assert columns(headgate, schema) == [("t", "a")]
        holder.commit()
        change.result()
    assert columns(headgate, schema) == [("t", "a"), ("t", "b")]


def test_oids_are_distinct_and_outlive_a_restart(headgate, postgres_database):
    postgres_database.execute(*COMMON_TABLES)
    headgate.attach("one", postgres_database)
    headgate.attach("two", postgres_database)
    sql = """SELECT oid::bigint, nspname::text FROM pg_namespace
             UNION ALL SELECT oid, relnamespace || relname FROM pg_class
             UNION ALL SELECT oid, connamespace || conname FROM pg_constraint"""
    before = set(headgate.query(sql))
    assert len({oid for oid, _ in before}) == len(before) and max(before)[0] < 2**31
    postgres_database.execute("CREATE TABLE a_new_one (a int)")
    headgate.restart()
    after = set(headgate.query(sql))
    assert len(after - before) == 2 and len({oid for oid, _ in after}) == len(before) + 2


@pytest.mark.parametrize("fault", ["port", "password"])
def test_a_source_that_is_down_is_left_out(headgate, postgres_database, fault):
    headgate.attach("up", postgres_database)
    headgate.attach("down", postgres_database, **{fault: free_port()})
    with warnings_of(headgate) as (connection, warnings):
        assert foreign_schemas(connection) == ["up.public"]
        assert len(warnings) == 1 and 'catalog "down"' in warnings[0]
    with (
        headgate.connect(dbname="down") as connection,
        pytest.raises(psycopg.OperationalError, match="connect"),
    ):
        foreign_schemas(connection)


def test_silent_sources_are_asked_once(headgate):
    with socket.create_server((HOST, 0)) as silent:
        options = options_clause(
            {"host": HOST, "port": silent.getsockname()[1], "user": "u", "connect_timeout": 600}
        )
        for name in "abc":
            headgate.execute(
                f"CREATE CONNECTION {name} TYPE mysql{options}",
                f"CREATE FOREIGN CATALOG {name} USING CONNECTION {name}",
            )
        with warnings_of(headgate) as (connection, warnings):
            for _ in range(20):
                assert foreign_schemas(connection) == []
        assert len(warnings) == 60 and all("is not answering" in warning for warning in warnings)
        silent.setblocking(False)
        # They stay open meanwhile, since a source that hangs up is tried again at once.
        accepted = [silent.accept()[0] for _ in "abc"]
        with pytest.raises(BlockingIOError):
            silent.accept()
        for each in accepted:
            each.close()


def test_a_frozen_source_comes_back(headgate, postgres_database):
    headgate.attach("src", postgres_database, max_connections=1)
    with warnings_of(headgate) as (connection, warnings):
        assert foreign_schemas(connection) == ["src.public"]
        ((backend,),) = postgres_database.query(
            """SELECT pid FROM pg_stat_activity
               WHERE application_name = 'headgate' AND datname = current_database()"""
        )
        os.kill(backend, signal.SIGSTOP)
        try:
            assert foreign_schemas(connection) == [] and len(warnings) == 1
        finally:
            os.kill(backend, signal.SIGCONT)
        wait_until(lambda: foreign_schemas(connection) == ["src.public"], "the source to be listed again")


def test_a_slow_survey_goes_on_in_the_background(headgate, postgres_database):
    postgres_database.execute("CREATE VIEW v AS SELECT 1 AS a")
    headgate.attach("src", postgres_database, connect_timeout=1)
    with (
        postgres_database.connect(autocommit=False) as locker,
        warnings_of(headgate) as (connection, warnings),
    ):
        locker.execute("LOCK v")
        assert foreign_schemas(connection) == []
        assert "has not finished listing" in warnings[0]
        locker.rollback()
        wait_until(lambda: foreign_schemas(connection) == ["src.public"], "the survey to end")


def test_a_list_that_is_out_of_date_comes_with_a_warning(headgate, postgres_database):
    postgres_database.execute("CREATE VIEW v AS SELECT 1 AS a")
    headgate.attach("src", postgres_database, connect_timeout=1)
    with (
        postgres_database.connect(autocommit=False) as locker,
        warnings_of(headgate) as (connection, warnings),
    ):
        assert foreign_schemas(connection) == ["src.public"]
        postgres_database.execute("CREATE SCHEMA newer")
        locker.execute("LOCK v")
        assert foreign_schemas(connection) == ["src.public"]
        assert 'catalog "src" is shown as it last was' in warnings[0]


def test_a_table_that_times_out_is_not_taken_for_unreadable(headgate, postgres_database):
    database = postgres_database
    database.execute("CREATE TABLE t (a int)", f"ALTER DATABASE {database.dbname} SET lock_timeout = '20ms'")
    headgate.attach("src", OverOdbc(database))
    with database.connect(autocommit=False) as locker, warnings_of(headgate) as (connection, warnings):
        locker.execute("LOCK t")
        assert foreign_schemas(connection) == []
        assert "lock timeout" in warnings[0]
    assert columns(headgate, "src.public") == [("t", "a")]


def test_more_databases_take_no_more_questions_over_odbc(headgate, mariadb, mariadb_database):
    mariadb_database.execute("CREATE TABLE t (a int, b enum('x', 'long'), c varchar(3))")
    schema = f"src.{mariadb_database.dbname}"
    with FaultyLink(mariadb_database) as link:
        headgate.attach("src", OverOdbc(link.database), max_connections=1)
        types = [row[2] for row in headgate.query(COLUMNS, [[schema]])]
        assert types == ["integer", "text", "text"]

        def trips_after_creating(count):
            for _ in range(count):
                mariadb.create_database()
            link.watch()
            assert len(columns(headgate, schema)) == 3
            return link.trips

        assert trips_after_creating(1) + 5 > trips_after_creating(30)


def test_commands_take_a_schema_as_tools_name_it(headgate, postgres_database):
    postgres_database.execute("CREATE TABLE t (a int)")
    headgate.attach("pg", postgres_database)
    headgate.execute("CREATE CATALOG lake", 'CREATE VIEW "lake.public".v AS TABLE "pg.public".t')
    assert headgate.query('SHOW TABLES IN "pg.public"') == [("public", "t", "false")]
    assert headgate.query("DESCRIBE lake.public.v") == headgate.query('DESCRIBE "pg.public".t')
    with headgate.connect() as connection:
        connection.execute('USE "pg.public"')
        assert connection.execute("SELECT current_database(), count(*) FROM t").fetchall() == [("pg", 0)]
