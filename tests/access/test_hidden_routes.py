"""Every way to a hidden row or a masked value that a user might try. Joins, sorts and conditions that fail
are among the queries of test_policies.py."""

import contextlib
import re

import psycopg
import pyarrow
import pyarrow.parquet
import pytest
from access_helpers import add_table, create_user, refusal
from policy_world import GUARDS, MODES, STORES, VISIBLE_COUNT, open_world


@pytest.fixture(scope="module")
def world(module_headgate, postgres, mariadb, tmp_path_factory):
    with open_world(module_headgate, postgres, mariadb, tmp_path_factory.mktemp("staff")) as opened:
        opened.server.execute("GRANT CREATE TABLE, CREATE FUNCTION ON SCHEMA public TO ann")
        yield opened


def check_rows(rows):
    assert len(rows) == VISIBLE_COUNT
    assert "secret" not in str(rows)


def whole_error(endpoint, *statements):
    with pytest.raises(psycopg.Error) as caught:
        endpoint.execute(*statements)
    return caught.value.sqlstate, caught.value.pgresult.error_message.decode()


def outcome(session, query):
    try:
        return str(session.execute(query).fetchall())
    except psycopg.Error as error:
        return str(error)


@pytest.mark.parametrize("store", STORES)
def test_other_statements_read_through_the_policies(world, store):
    table = world.relation(store, "simple")
    routes = [
        (f"CREATE VIEW mine AS TABLE {table}", "TABLE mine"),
        (f"CREATE TEMP VIEW mine AS TABLE {table}", "TABLE mine"),
        (f"CREATE FUNCTION mine() RETURNS TABLE RETURN SELECT * FROM {table}", "SELECT * FROM mine()"),
        (f"CREATE TEMP TABLE mine AS TABLE {table}", "TABLE mine"),
        (f"CREATE TEMP TABLE mine (LIKE {table})", f"INSERT INTO mine TABLE {table} RETURNING *"),
        (f"DECLARE mine SCROLL CURSOR FOR TABLE {table}", "FETCH ALL mine"),
        (f"PREPARE mine AS TABLE {table}", "EXECUTE mine"),
        (f"ANALYZE {table}", f"SELECT * FROM {table} TABLESAMPLE BERNOULLI (100) REPEATABLE (1)"),
        ("", f"SELECT row_to_json(t)::text, (t).ssn FROM {table} t"),
    ]
    with world.ann.connect(autocommit=False) as session:
        for preparation, reading in routes:
            session.execute(preparation)
            check_rows(session.execute(reading).fetchall())
            session.rollback()
        for subject in (table, f"(TABLE {table})"):
            with session.cursor().copy(f"COPY {subject} TO STDOUT") as copy:
                check_rows(list(copy.rows()))


def test_an_administrators_view_gives_the_askers_rows(world):
    world.server.execute("CREATE VIEW relayed AS TABLE simple", "GRANT SELECT ON relayed TO ann")
    check_rows(world.ann.query("TABLE relayed"))


@pytest.mark.parametrize("guard", GUARDS)
@pytest.mark.parametrize("store", STORES)
def test_a_side_effect_meets_no_hidden_row(world, store, guard):
    note = (
        "set_config('application_name', left(current_setting('application_name') || t.id || ',', 60), false)"
    )
    for mode in MODES:
        with world.ann.connect(application_name=",") as session:
            session.execute(mode)
            session.execute("SET batch_rows = 1")
            session.execute(f"SELECT 1 FROM {world.relation(store, guard)} t WHERE id < 9 AND {note} = ''")
            (seen,) = session.execute("SHOW application_name").fetchone()
            assert {"1", "6"} >= set(re.findall(r"\d+", seen)) != set(), mode


@pytest.mark.parametrize("guard", GUARDS)
@pytest.mark.parametrize("store", STORES)
def test_explain_tells_only_of_the_result(world, store, guard):
    query = f"SELECT ssn FROM {world.relation(store, guard)} t WHERE"
    for explain in ("EXPLAIN", "EXPLAIN (ANALYZE, VERBOSE, SUMMARY off)"):
        hidden, absent = (world.ann.query(f"{explain} {query} id = {n}") for n in (2, 1000))
        assert hidden == absent
        assert not re.search(rf"east|right|plain|assignments|[1-9]|{world.files}", str(hidden))
    with world.ann.connect() as session:
        for mode in MODES:
            session.execute(mode)
            lines = session.execute(f"EXPLAIN ANALYZE SELECT id FROM {world.relation(store, guard)}")
            assert lines.fetchone() == (f"Protected Query (actual rows={VISIBLE_COUNT})",)
            session.execute("RESET ALL")


def test_explain_shows_a_path_only_to_those_who_manage_its_table(world):
    with world.server.connect(autocommit=False) as session:
        session.execute("GRANT SELECT ON plain TO ann")
        assert str(world.files) in outcome(session, "EXPLAIN TABLE plain")
        session.execute("SET ROLE ann")
        plan = outcome(session, "EXPLAIN TABLE plain")
        session.rollback()
    assert "Scan on main.public.plain" in plan
    assert str(world.files) not in plan


def test_a_function_that_reads_for_its_caller_hides_its_plan_and_its_errors(world):
    world.server.execute(
        "CREATE FUNCTION code_of(n BIGINT) RETURN (SELECT code::int FROM plain WHERE id = n)",
        "GRANT EXECUTE ON FUNCTION code_of TO ann",
    )
    assert "plain" not in str(world.ann.query("EXPLAIN ANALYZE SELECT code_of(1)"))
    assert "secret2" in whole_error(world.server, "SELECT code_of(2)")[1]
    assert "secret" not in whole_error(world.ann, "SELECT code_of(2)")[1]


@contextlib.contextmanager
def statements_logged(postgres, database, server):
    """Gives a list, which afterwards holds what the source was sent meanwhile."""
    database.execute(f"ALTER DATABASE {database.dbname} SET log_statement = 'all'")
    server.attach("logged", database)
    start = len(postgres.daemon.log())
    sent = []
    yield sent
    sent += [
        line
        for line in postgres.daemon.log()[start:].splitlines()
        if "simple" in line and "pg_catalog.pg_" not in line
    ]
    server.execute("DROP CATALOG logged", "DROP CONNECTION logged_connection")


def test_a_source_gets_the_filter_and_only_leakproof_conditions(world, postgres):
    with statements_logged(postgres, world.sources["postgres"], world.server) as sent:
        world.server.execute(
            "ALTER TABLE logged.public.simple SET ROW FILTER in_east ON (region)",
            "GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG logged TO ann",
        )
        query = "SELECT id FROM logged.public.simple WHERE id < 4321 AND 8765 / salary > 1 AND code::int > 0"
        assert len(world.ann.query(query)) == VISIBLE_COUNT
    assert any("east" in line and "4321" in line for line in sent)
    assert not any("8765" in line for line in sent)


@pytest.mark.parametrize("store", STORES)
def test_an_error_in_a_definition_quotes_no_value(world, store):
    table = f"{world.schemas[store]}.plain"
    failing = [
        f"ALTER TABLE {table} SET ROW FILTER is_small ON (code); CREATE VIEW broken AS TABLE {table}",
        f"ALTER TABLE {table} ALTER code SET MASK doubled; CREATE VIEW broken AS TABLE {table}",
        f"CREATE VIEW broken AS SELECT code::int FROM {table}",
        f"CREATE VIEW broken AS WITH w AS MATERIALIZED (SELECT code::int FROM {table}) TABLE w",
    ]
    for definition in failing:
        for mode in MODES:
            before = [
                "BEGIN",
                "CREATE FUNCTION is_small(code STRING) RETURN code::int < 9",
                "CREATE FUNCTION doubled(code STRING) RETURN (code::int * 2)::text",
                definition,
                "GRANT SELECT ON broken TO ann",
                mode,
            ]
            code, text = whole_error(world.server, *before, "SET ROLE ann", "TABLE broken")
            assert code == "22P02"
            assert "secret" not in text
        assert "secret" in whole_error(world.server, *before, "TABLE broken")[1]


def test_the_users_own_error_is_told_in_full(world):
    assert '"east"' in whole_error(world.ann, "SELECT region::int FROM simple")[1]


def test_a_damaged_value_in_a_hidden_row_is_not_quoted(world):
    world.sources["sqlite"].execute(
        "CREATE TABLE damaged (region varchar(9), n integer); INSERT INTO damaged VALUES ('west', 'secret')"
    )
    world.server.execute(
        "REFRESH FOREIGN CATALOG sqlite",
        "ALTER TABLE sqlite.main.damaged SET ROW FILTER in_east ON (region)",
        "GRANT SELECT ON sqlite.main.damaged TO ann",
    )
    assert "secret" not in whole_error(world.ann, "SET pushdown = off", "TABLE sqlite.main.damaged")[1]


def test_other_spellings_name_the_same_table(world):
    database = world.sources["mariadb"].dbname
    for name in ("sqlite.MAIN.SIMPLE", f"mariadb.{database.upper()}.`Simple`", '"postgres.public".simple'):
        check_rows(world.ann.query(f"TABLE {name}"))


@pytest.mark.parametrize("store", ["postgres", "mariadb", "sqlite"])
def test_a_policy_goes_by_the_sources_spelling(world, store):
    name = "`MixedCase`" if store == "mariadb" else '"MixedCase"'
    world.sources[store].execute(
        f"CREATE TABLE {name} (region varchar(9))", f"INSERT INTO {name} VALUES ('west')"
    )
    schema = world.schemas[store]
    world.server.execute(
        f"REFRESH FOREIGN CATALOG {store}",
        f"ALTER TABLE {schema}.mixedcase SET ROW FILTER in_east ON (REGION)",
        f"GRANT SELECT ON SCHEMA {schema} TO ann",
    )
    for spelling in ("mixedcase", '"MixedCase"', "`MIXEDCASE`"):
        assert world.ann.query(f"TABLE {schema}.{spelling}") == []
    for spelling in ('"MIXEDCASE"', '"mixedcase"', '"MixedCase "', '"Mixed_ase"', '"main.MixedCase"'):
        assert whole_error(world.ann, f"TABLE {schema}.{spelling}")[0] == "42P01"
    world.server.execute(f"REVOKE SELECT ON SCHEMA {schema} FROM ann")


def test_the_tables_files_are_out_of_reach(world):
    refusal(world.ann, f"SELECT * FROM read_files('{world.files}/simple')")
    refusal(world.ann, f"CREATE TABLE twin USING parquet LOCATION '{world.files}/simple'")


def test_footers_dictionaries_and_folder_names_give_nothing_away(headgate, tmp_path):
    """The table is large enough for its extremes to come from footers, and for late fetching."""
    for part, first in (("7", 0), ("secret", 100_000)):
        (tmp_path / "big" / f"part={part}").mkdir(parents=True)
        numbers = range(first, first + 100_000)
        codes = ["1" if n % 2 == 0 and first == 0 else "secret" for n in numbers]
        table = pyarrow.table({"n": numbers, "code": codes, "wide": codes, "masked": numbers})
        pyarrow.parquet.write_table(table, tmp_path / "big" / f"part={part}" / "rows.parquet")
    headgate.add_parquet_table("big", tmp_path / "big")
    headgate.execute(
        "CREATE FUNCTION last_digit(n BIGINT) RETURN n % 10",
        "ALTER TABLE big ALTER masked SET MASK last_digit",
    )
    assert headgate.query("SELECT max(masked) FROM big") == [(9,)]
    headgate.execute(
        "CREATE FUNCTION is_one(code STRING) RETURN code = '1'",
        "ALTER TABLE big SET ROW FILTER is_one ON (code)",
    )
    for _ in range(3):
        assert headgate.query("SELECT count(*), max(n) FROM big") == [(50_000, 99_998)]
        assert headgate.query("SELECT count(*) FROM big WHERE wide::int = 1 AND part::int = 7") == [(50_000,)]
        assert headgate.query("SELECT wide::int, count(*) FROM big GROUP BY wide") == [(1, 50_000)]
        assert headgate.query("SELECT * FROM big ORDER BY n DESC LIMIT 1") == [(99_998, "1", "1", 8, "7")]
        headgate.execute("CACHE SELECT * FROM big", "ANALYZE big")


def test_cached_plans_and_open_transactions_follow_a_new_policy(headgate, tmp_path):
    add_table(headgate, tmp_path, "t", n=[1, 2])
    ann = create_user(headgate, "ann", "USE CATALOG, USE SCHEMA, SELECT ON CATALOG main")
    with ann.connect() as session:
        session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        for change, total in {
            "CREATE FUNCTION kept(n INT) RETURN n = 1; CREATE FUNCTION tenfold(n INT) RETURN n * 10": 3,
            "ALTER TABLE t SET ROW FILTER kept ON (n)": 1,
            "CREATE OR REPLACE FUNCTION kept(n INT) RETURN n = 2": 2,
            "ALTER TABLE t ALTER n SET MASK tenfold": 20,
        }.items():
            headgate.execute(change)
            for _ in range(3):
                assert session.execute("SELECT sum(n) FROM t", prepare=True).fetchall() == [(total,)]


def test_a_connection_with_a_policy_is_for_its_owner(headgate, postgres_database):
    postgres_database.execute("CREATE TABLE t AS SELECT 1 AS n")
    headgate.attach("pg", postgres_database)
    grants = ("CREATE CATALOG ON METASTORE", "ALL PRIVILEGES ON CONNECTION pg_connection")
    ann = create_user(headgate, "ann", *grants)
    database = postgres_database.dbname
    create = f"CREATE FOREIGN CATALOG {{}} USING CONNECTION pg_connection OPTIONS (database '{database}')"
    routes = [
        f"SELECT * FROM remote_query('pg_connection', database => '{database}', query => 'TABLE t')",
        "TABLE earlier.public.t",
    ]
    ann.execute(create.format("earlier"), *routes)
    headgate.execute(
        "CREATE FUNCTION never() RETURN false", "ALTER TABLE pg.public.t SET ROW FILTER never ON ()"
    )
    for route in (*routes, create.format("later"), "ALTER CATALOG earlier OWNER TO admin"):
        refusal(ann, route)
    assert headgate.query(routes[0]) == [(1,)]
    headgate.execute("ALTER CONNECTION pg_connection OWNER TO ann")
    ann.execute(*routes, create.format("later"))


def test_hidden_keys_do_not_steer_what_fails_in_another_table(headgate, tmp_path):
    """A join hands its keys to the other side's scan, where the user's cast would quote the row that matched.
    The view's own join multiplies rows, so that it is best made last."""
    add_table(headgate, tmp_path, "t", id=[1, 2], pin=[1111, 4321], level=[0, 9])
    add_table(headgate, tmp_path, "clearances", level=[1] * 100_000)
    add_table(headgate, tmp_path, "guesses", pin=range(10_000), word=[f"found {n}" for n in range(10_000)])
    headgate.execute("CREATE VIEW cleared AS SELECT t.* FROM t JOIN clearances c ON c.level > t.level")
    grants = ("USE CATALOG, USE SCHEMA ON CATALOG main", "SELECT ON cleared, guesses")
    query = "SELECT 1 FROM cleared c JOIN guesses g ON g.pin = c.pin WHERE c.id = 2 AND g.word::int > 0"
    # The view's owner has no barrier.
    assert "4321" in whole_error(headgate, query)[1]
    with create_user(headgate, "ann", *grants).connect() as session:
        assert "4321" not in outcome(session, query)


def test_an_argument_that_fails_tells_nothing_of_a_functions_rows(world):
    body = "SELECT id FROM plain WHERE code = wanted AND salary = paid AND is_not_foreign(region)"
    world.server.execute(
        f"CREATE FUNCTION find_all(wanted STRING, paid INT) RETURNS TABLE RETURN {body}",
        f"CREATE FUNCTION find_one(wanted STRING, paid INT) RETURN ({body})",
        "GRANT EXECUTE ON FUNCTION find_all, find_one TO ann",
    )
    with world.ann.connect() as session:
        for call in ("* FROM find_all({})", "find_all({})", "find_one({})"):
            assert outcome(session, "SELECT " + call.format("'6', 120 / 2")) == "[(6,)]"
            for failing in ("1 / 0", "scale(1e100000 * 1e100000)"):
                hidden, absent = (
                    outcome(session, "SELECT " + call.format(f"'secret{n}', {failing}")) for n in (2, 0)
                )
                assert hidden == absent


def test_what_a_subquery_could_give_for_other_keys_stays_hidden(headgate, tmp_path):
    """A subquery becomes a join, into whose other side a condition on its value might sink."""
    add_table(headgate, tmp_path, "t", id=[1, 1], word=["a", "b"])
    add_table(headgate, tmp_path, "private", id=[1, 2], word=["7", "secret"])
    lookup = "(SELECT last FROM (SELECT id, max(word) AS last FROM private GROUP BY id) s WHERE id = n % 2)"
    headgate.execute(
        f"CREATE FUNCTION word_of(n BIGINT) RETURN {lookup}",
        f"CREATE FUNCTION replaced(old STRING, n BIGINT) RETURN {lookup}",
        "ALTER TABLE t ALTER word SET MASK replaced USING COLUMNS (id)",
    )
    grants = ("USE CATALOG, USE SCHEMA ON CATALOG main", "SELECT ON t", "EXECUTE ON FUNCTION word_of")
    with create_user(headgate, "ann", *grants).connect() as session:
        outcomes = [
            outcome(session, f"SELECT count(*) FROM t WHERE {value}::int > 0")
            for value in ("word", "word_of(id)")
        ]
    assert outcomes == ["[(2,)]"] * 2


@pytest.mark.parametrize("guard", ["simple", "exclusion"])
def test_the_order_of_a_scans_filters_is_no_way_in(headgate, tmp_path, guard):
    """A scan learns to apply first the condition that drops the most rows. Here that is the user's, which
    overflows for a hidden row near the end."""
    count = 200_000
    add_table(headgate, tmp_path, "t", n=range(count), word=[f"w{n}" for n in range(count)])
    hidden = f"'w{count - 5}'"
    kept = {"simple": f"md5(word) <> md5({hidden})", "exclusion": f"word NOT IN (SELECT {hidden})"}[guard]
    headgate.execute(
        f"CREATE FUNCTION kept(word STRING) RETURN {kept}", "ALTER TABLE t SET ROW FILTER kept ON (word)"
    )
    ann = create_user(headgate, "ann", "USE CATALOG, USE SCHEMA, SELECT ON CATALOG main")
    query = f"SELECT count(*) FROM t WHERE CASE n WHEN {count - 5} THEN 1e100000 END * 1e100000 > 0"
    assert ann.query(query) == [(0,)]


def test_a_sum_that_starts_below_a_join_adds_no_hidden_rows(headgate, tmp_path):
    """So many rows have so few keys that they are best added up before the view's join."""
    add_table(headgate, tmp_path, "t", level=[1, 2] * 100_000)
    add_table(headgate, tmp_path, "cleared", level=[1] * 50 + list(range(3, 300_000)))
    headgate.execute("CREATE VIEW v AS SELECT level FROM t JOIN cleared USING (level)")
    ann = create_user(headgate, "ann", "USE CATALOG, USE SCHEMA ON CATALOG main", "SELECT ON v")
    query = "SELECT level, sum(CASE level WHEN 2 THEN 9e131071 ELSE 1 END) FROM v GROUP BY level"
    # The view's owner has no barrier.
    assert whole_error(headgate, query)[0] == "22003"
    assert ann.query(query) == [(1, 5_000_000)]
