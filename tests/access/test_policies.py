"""Row filters and masks: what they let through, the statements that set them, and their plans."""

import psycopg
import pyarrow
import pyarrow.parquet
import pytest
from access_helpers import add_table, create_user, refusal
from policy_world import GUARDS, MODES, STORES, fill, open_world

from harness.endpoint import text_rows

QUERIES = [
    "SELECT * FROM {t} t",
    "SELECT t FROM {t} t",
    "SELECT count(*), min(id), max(id), min(ssn), max(code), sum(salary) FROM {t} t",
    "SELECT id FROM {t} t WHERE id IN (1, 2, 3, 4, 5, 6) OR region IS NULL",
    "SELECT id FROM {t} t WHERE ssn = 'secret-0001' OR ssn = '0006'",
    "SELECT id FROM {t} t WHERE ssn LIKE 'secret%' OR code LIKE 'secret%' OR code LIKE '1%'",
    "SELECT id, ssn FROM {t} t ORDER BY salary, id LIMIT 3",
    "SELECT id FROM {t} t ORDER BY ssn DESC LIMIT 2 OFFSET 1",
    "SELECT region, count(DISTINCT ssn) FROM {t} t GROUP BY ROLLUP (region)",
    "SELECT id, rank() OVER (ORDER BY salary) FROM {t} t",
    "SELECT n, t.code FROM generate_series(1, 7) n LEFT JOIN {t} t ON t.id = n",
    "SELECT a.id, b.id FROM {t} a FULL JOIN {t} b ON a.id = b.id + 5",
    "SELECT n FROM generate_series(1, 7) n WHERE n NOT IN (SELECT id FROM {t} t)",
    "SELECT n, (SELECT count(*) FROM {t} t WHERE id < n) FROM generate_series(1, 7) n",
    "SELECT id FROM {t} a EXCEPT SELECT id FROM {t} b WHERE id > 20",
    """SELECT n, s.* FROM generate_series(1, 7) n,
       LATERAL (SELECT ssn, count(*) FROM {t} t WHERE id <= n GROUP BY CUBE (ssn)) s""",
    """SELECT DISTINCT ON (region) ssn COLLATE "C" FROM {t} t ORDER BY region, id DESC""",
    # Each of these fails if it meets a hidden row or value.
    "SELECT id FROM {t} t WHERE 1000 / salary > 5",
    "SELECT id FROM {t} t WHERE CASE salary WHEN 0 THEN 1e100000 END * 1e100000 > 0",
    "SELECT id FROM {t} t WHERE code LIKE CASE salary WHEN 0 THEN 's\\' END",
    "SELECT id FROM {t} t WHERE code LIKE ANY (string_to_array(CASE salary WHEN 0 THEN 's\\' END, ','))",
    "SELECT 1 FROM {t} t WHERE replace(replace(code, 's', repeat('x', 40000)), 'x', repeat('y', 40000)) = ''",
    """SELECT id FROM {t} t
       WHERE CASE salary WHEN 0 THEN interval '9223372036854.775807' END::interval(0) IS NULL""",
    "SELECT sum(CASE salary WHEN 0 THEN 9e131071 END) FROM {t} t",
    "SELECT id FROM {t} t WHERE code::int > 5 AND ssn::int > 5 AND id < 40",
    "SELECT id FROM {t} t WHERE id = 2 AND code::int > 0",
    "SELECT sum(code::int), max(1000 / salary) FROM {t} t",
    "SELECT code::int % 2, count(*) FROM {t} t GROUP BY 1 HAVING code::int % 2 = 0",
    "SELECT id FROM {t} t ORDER BY 1000 / salary, id LIMIT 2",
    "SELECT * FROM (SELECT id, code::int AS n FROM {t} t) s WHERE n IN (1, 6)",
    "SELECT a.id FROM {t} a JOIN {t} b ON a.code::int = b.id",
    "SELECT a.id, b.id FROM {t} a JOIN {t} b ON a.id = b.id AND 1000 / (a.salary + b.salary) > 1",
    "SELECT n FROM generate_series(1, 7) n JOIN (SELECT code::int AS m FROM {t} t) s ON m = n",
    "SELECT n FROM generate_series(1, 7) n LEFT JOIN {t} t ON id = n AND code::int > 0 WHERE id IS NULL",
    "SELECT n FROM generate_series(1, 7) n WHERE EXISTS (SELECT FROM {t} t WHERE code::int = n)",
    "SELECT n, (SELECT sum(1000 / salary) FROM {t} t WHERE id = n) FROM generate_series(1, 7) n",
    "SELECT id FROM {t} t WHERE EXISTS (SELECT FROM generate_series(1, 7) n WHERE n = t.code::int)",
    "SELECT id, (SELECT n FROM generate_series(1, 7) n WHERE n = t.code::int) FROM {t} t",
    "SELECT id, n FROM {t} t, generate_series(1, 20 / t.salary) n",
    "WITH w AS (SELECT * FROM {t} t) SELECT a.id FROM w a, w b WHERE a.id = b.id AND b.code::int > 5",
    "SELECT id FROM (SELECT * FROM {t} a UNION ALL SELECT * FROM {t} b) s WHERE 1000 / salary > 5",
    """WITH RECURSIVE r (n) AS (SELECT 1 UNION SELECT n + 5 FROM r JOIN {t} t ON code::int = n)
       SELECT * FROM r""",
]


@pytest.fixture(scope="module")
def world(module_headgate, postgres, mariadb, tmp_path_factory):
    with open_world(module_headgate, postgres, mariadb, tmp_path_factory.mktemp("staff")) as opened:
        yield opened


def answers(endpoint, relation, mode=""):
    with endpoint.connect() as session:
        session.execute(mode)
        results = {sql: session.execute(sql.format(t=relation)).pgresult for sql in QUERIES}
        return {sql: sorted(text_rows(result), key=str) for sql, result in results.items()}


@pytest.fixture(scope="module")
def expected(postgres):
    """PostgreSQL's answers over a table that holds only what may be seen."""
    oracle = postgres.create_database()
    fill(oracle, ["staff"])
    oracle.execute(
        "DELETE FROM staff WHERE region IS DISTINCT FROM 'east'", "UPDATE staff SET ssn = right(ssn, 4)"
    )
    yield answers(oracle, "staff")
    postgres.drop_database(oracle)


@pytest.mark.parametrize("guard", GUARDS)
@pytest.mark.parametrize("store", STORES)
def test_queries_see_only_what_is_let_through(world, expected, store, guard):
    for mode in MODES:
        assert answers(world.ann, world.relation(store, guard), mode) == expected, mode


@pytest.mark.parametrize("store", STORES)
def test_policies_apply_to_administrators_too(world, store):
    assert world.server.query(f"SELECT count(*) FROM {world.relation(store, 'lookup')}") == [(0,)]


@pytest.mark.parametrize("store", STORES)
def test_a_view_keeps_its_order_behind_its_barrier(world, store):
    view = f"{store}_descending"
    world.server.execute(
        f"CREATE VIEW {view} AS SELECT id FROM {world.schemas[store]}.plain ORDER BY id DESC",
        f"GRANT SELECT ON {view} TO ann",
    )
    for condition in ("id > %s", "id * 2 > 2 * %s"):
        query = f"SELECT ARRAY(SELECT id FROM {view} WHERE {condition})"
        assert world.ann.query(query, [57]) == [([60, 59, 58],)]
        assert world.ann.query(f"SELECT id FROM {view} WHERE {condition} LIMIT 2", [1]) == [(60,), (59,)]


def plan(endpoint, sql):
    return [line for (line,) in endpoint.query(f"EXPLAIN {sql}")]


@pytest.mark.parametrize("store", STORES)
def test_a_simple_filter_gives_the_plan_of_the_same_where_clause(world, store):
    """The manager's mask folds to the column itself."""
    table = f"{world.schemas[store]}.plain"
    queries = [
        "SELECT ssn FROM {t} WHERE {kept} AND id = 6",
        "SELECT code, sum(salary * 2) FROM {t} WHERE {kept} GROUP BY code HAVING count(*) > 1",
        "SELECT * FROM {t} WHERE {kept} ORDER BY id LIMIT 3",
        "SELECT a.ssn FROM (SELECT * FROM {t} WHERE {kept}) a JOIN assignments b ON a.code = b.who",
    ]
    by_hand = [plan(world.server, sql.format(t=table, kept="region = 'east'")) for sql in queries]
    with world.server.connect(autocommit=False) as session:
        session.execute("CREATE FUNCTION only_east(region STRING) RETURN region = 'east'")
        session.execute(f"ALTER TABLE {table} SET ROW FILTER only_east ON (region)")
        session.execute(f"ALTER TABLE {table} ALTER ssn SET MASK last_four")
        for sql, lines in zip(queries, by_hand, strict=True):
            assert [
                line for (line,) in session.execute("EXPLAIN " + sql.format(t=table, kept="true"))
            ] == lines
        session.rollback()


@pytest.fixture
def small(headgate, tmp_path):
    """A server with a table t, which ann may read."""
    add_table(headgate, tmp_path, "t", n=[1, 2, 3], word=["one", "two", "three"])
    headgate.execute("CREATE FUNCTION above(n INT, bound INT DEFAULT 1) RETURN n > bound")
    grants = ("USE CATALOG ON CATALOG main", "USE SCHEMA ON SCHEMA public", "SELECT ON t")
    return headgate, create_user(headgate, "ann", *grants)


def failure(endpoint, *statements):
    with pytest.raises(psycopg.Error) as caught:
        endpoint.execute(*statements)
    return caught.value.sqlstate, caught.value.diag.message_primary


def test_policies_are_set_replaced_kept_and_dropped(small):
    server, ann = small
    everything = "SELECT * FROM t ORDER BY n"
    server.execute(
        "CREATE FUNCTION blank(a STRING, n BIGINT, b STRING) RETURN CASE WHEN n = 2 THEN b ELSE a END",
        "CREATE FUNCTION zero(n INT) RETURN 0",
        "ALTER TABLE t SET ROW FILTER above ON (n, 2)",
    )
    assert ann.query(everything) == [(3, "three")]
    server.execute(
        "ALTER TABLE t SET ROW FILTER main.public.above ON (N)",
        "ALTER TABLE t ALTER COLUMN word SET MASK blank USING COLUMNS (n, 'it''s hidden')",
        "ALTER TABLE t ALTER n SET MASK zero",
    )
    server.restart()
    ann.port = server.port
    # The filter and the other mask see the stored numbers.
    assert sorted(ann.query(everything)) == [(0, "it's hidden"), (0, "three")]
    assert failure(server, "DROP FUNCTION above CASCADE")[0] == "2BP01"
    drops = [
        "ALTER TABLE t DROP ROW FILTER",
        "ALTER TABLE t ALTER n DROP MASK",
        "ALTER TABLE t ALTER word DROP MASK",
    ]
    server.execute(*drops, *drops, "DROP FUNCTION above", "ALTER TABLE IF EXISTS absent DROP ROW FILTER")
    assert ann.query(everything) == [(1, "one"), (2, "two"), (3, "three")]


def test_a_table_can_be_created_with_its_filter(small, tmp_path):
    server, _ = small
    create = f"CREATE TABLE u USING parquet LOCATION '{tmp_path}/t' WITH ROW FILTER above ON"
    assert failure(server, f"{create} (word)")[0] == "42883"
    server.execute(f"{create} (n) COMMENT 'filtered'")
    assert server.query("SELECT n FROM u ORDER BY n") == [(2,), (3,)]


def test_what_does_not_fit_is_refused(small):
    server, _ = small
    server.execute(
        "CREATE FUNCTION word_of(n BIGINT) RETURN n::text",
        "CREATE FUNCTION several(n BIGINT) RETURNS TABLE (b BOOLEAN) RETURN SELECT true",
        "CREATE FUNCTION in_t(m BIGINT) RETURN EXISTS (SELECT FROM t WHERE n = m)",
        "CREATE VIEW v AS SELECT * FROM t",
    )
    for change, code in {
        "t SET ROW FILTER absent ON (n)": "42883",
        "t SET ROW FILTER above ON ()": "42883",
        "t SET ROW FILTER above ON (word)": "42883",
        "t SET ROW FILTER above ON (n, n, n)": "42883",
        "t SET ROW FILTER above ON (n, 'x')": "22P02",
        "t SET ROW FILTER above ON (absent)": "42703",
        "t SET ROW FILTER above ON (n + 1)": "42601",
        "t SET ROW FILTER word_of ON (n)": "42804",
        "t SET ROW FILTER several ON (n)": "42804",
        "t SET ROW FILTER in_t ON (n)": "42P17",
        "t ALTER n SET MASK word_of": "42804",
        "t ALTER absent SET MASK word_of": "42703",
        "t ALTER absent DROP MASK": "42703",
        "v SET ROW FILTER above ON (n)": "42809",
        "absent DROP ROW FILTER": "42P01",
    }.items():
        assert failure(server, f"ALTER TABLE {change}")[0] == code, change


def test_the_overload_for_the_columns_type_is_chosen(small):
    server, ann = small
    server.execute(
        "CREATE FUNCTION hide(n BIGINT) RETURN -n",
        "CREATE FUNCTION hide(n INT) RETURN 0",
        "CREATE FUNCTION hide(word STRING) RETURN upper(word)",
        "ALTER TABLE t ALTER n SET MASK hide",
        "ALTER TABLE t ALTER word SET MASK hide",
    )
    assert ann.query("SELECT * FROM t WHERE n = -1") == [(-1, "ONE")]


def test_a_mask_keeps_its_columns_type(headgate, postgres_database):
    postgres_database.execute(
        "CREATE TABLE t AS SELECT 1.5::numeric(5,2) AS price, 'a'::char(3) fixed, 'b'::varchar(2) short",
    )
    headgate.attach("pg", postgres_database)
    headgate.execute(
        "CREATE FUNCTION free(price numeric) RETURN 0",
        "CREATE FUNCTION same(word text) RETURN word",
        "CREATE FUNCTION redacted(word text) RETURN 'redacted'",
        "ALTER TABLE pg.public.t ALTER price SET MASK free",
        "ALTER TABLE pg.public.t ALTER fixed SET MASK same",
        "ALTER TABLE pg.public.t ALTER short SET MASK redacted",
    )
    assert headgate.query_text("SELECT * FROM pg.public.t") == [("0.00", "a  ", "redacted")]


def test_a_volatile_filter_comes_first_too(small):
    server, ann = small
    server.execute(
        "CREATE FUNCTION drawn(n BIGINT) RETURN random() + n >= 2",
        "ALTER TABLE t SET ROW FILTER drawn ON (n)",
    )
    assert ann.query("SELECT n FROM t WHERE 2 / (n - 1) > 0 ORDER BY n") == [(2,), (3,)]


def test_a_filter_may_use_a_column_that_its_reader_may_not(small):
    server, ann = small
    server.execute(
        "REVOKE SELECT ON t FROM ann",
        "GRANT SELECT (word) ON t TO ann",
        "ALTER TABLE t SET ROW FILTER above ON (n, 2)",
    )
    assert ann.query("SELECT word FROM t") == [("three",)]
    refusal(ann, "SELECT n FROM t")


@pytest.mark.parametrize("columns", [{"m": [1, 2]}, {"n": [1.5, 2.5]}], ids=["gone", "retyped"])
def test_a_policy_whose_column_has_changed_fails_until_it_is_dropped(small, tmp_path, columns):
    server, ann = small
    server.execute("CREATE FUNCTION zero(n INT) RETURN 0", "ALTER TABLE t ALTER n SET MASK zero")
    server.execute("ALTER TABLE t SET ROW FILTER above ON (n)")
    assert ann.query("SELECT count(*) FROM t") == [(2,)]
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "t" / "part.parquet")
    assert failure(ann, "SELECT count(*) FROM t")[1] == 'the row filter of table "t" cannot be applied'
    server.execute("DESCRIBE t", "ALTER TABLE t DROP ROW FILTER")
    assert failure(server, "TABLE t")[1].startswith('the mask of table "t" cannot be applied: column "n"')
    server.execute("ALTER TABLE t ALTER n DROP MASK")
    assert ann.query("SELECT count(*) FROM t") == [(2,)]


def test_a_policy_that_becomes_recursive_or_loses_its_rights_fails(small, tmp_path):
    server, ann = small
    add_table(server, tmp_path, "wanted", n=[3])
    grants = ("USE CATALOG ON CATALOG main", "ALL PRIVILEGES ON SCHEMA public")
    bob = create_user(server, "bob", *grants)
    define = "CREATE OR REPLACE FUNCTION is_wanted(m BIGINT) RETURN m IN (SELECT n FROM {})"
    bob.execute(define.format("wanted"))
    server.execute("ALTER TABLE t SET ROW FILTER is_wanted ON (n)")
    assert ann.query("SELECT n FROM t") == [(3,)]
    server.execute("REVOKE ALL PRIVILEGES ON SCHEMA public FROM bob")
    assert "wanted" not in refusal(ann, "TABLE t")
    server.execute("GRANT ALL PRIVILEGES ON SCHEMA public TO bob")
    bob.execute(define.format("t"))
    assert failure(ann, "TABLE t")[0] == "42P17"


def test_filters_follow_groups_and_the_current_role(small):
    server, ann = small
    server.execute(
        "CREATE GROUP auditors",
        "CREATE FUNCTION audited(n INT) RETURN is_account_group_member('auditors') OR n = 1",
        "ALTER TABLE t SET ROW FILTER audited ON (n)",
    )
    with ann.connect() as session, server.connect() as admin:
        count = "SELECT count(*) FROM t"
        assert session.execute(count, prepare=True).fetchall() == [(1,)]
        admin.execute("GRANT auditors TO ann")
        assert session.execute(count, prepare=True).fetchall() == [(3,)]
        assert admin.execute(count, prepare=True).fetchall() == [(1,)]
        admin.execute("SET ROLE ann")
        assert admin.execute(count, prepare=True).fetchall() == [(3,)]


def test_another_roles_function_gives_its_readers_what_it_gives_its_owner(small):
    server, ann = small
    values = ["n::numeric(6,2)", "n / 3.0", "word", "ARRAY[n]", "n > 1", "NULLIF(n, 2)", "ROW(n, word)"]
    for number, value in enumerate(values):
        server.execute(
            f"CREATE FUNCTION f{number}(m BIGINT) RETURN (SELECT {value} FROM t WHERE n = m)",
            f"GRANT EXECUTE ON FUNCTION f{number} TO ann",
        )
        for query in (
            f"SELECT f{number}(m + 1) FROM generate_series(0, 3) m ORDER BY m",
            f"SELECT f{number}(m), count(*) FROM generate_series(0, 4) m GROUP BY f{number}(m) ORDER BY 1",
            f"SELECT CASE WHEN m > 0 THEN f{number}(2 / m) END FROM generate_series(0, 2) m ORDER BY m",
        ):
            assert ann.query_text(query) == server.query_text(query)
