"""The keys of a local join go to the source of its other side. The oracle is PostgreSQL itself."""

import re

import pytest

from harness.sqlite import SqliteDatabase

ROWS = 24_000
# `name` has each word in two cases, which MariaDB takes for the same.
FILL = {
    "pg": [
        "CREATE TABLE facts (id int PRIMARY KEY, k int, name varchar(20), day date, amount numeric(9, 2))",
        f"""INSERT INTO facts SELECT n, nullif(n % 6000, 0), (ARRAY['w', 'W'])[n % 2 + 1] || n / 2,
            date '2000-01-01' + n % 3000, n / 4.0 FROM generate_series(1, {ROWS}) n""",
        "CREATE INDEX ON facts (k)",
        "CREATE INDEX ON facts (name)",
        "ANALYZE facts",
    ],
    "my": [
        """CREATE TABLE facts (id int PRIMARY KEY, k int, name varchar(20) COLLATE utf8mb4_general_ci,
           day date, amount decimal(9, 2), KEY (k), KEY (name))""",
        f"""INSERT INTO facts SELECT n, nullif(n % 6000, 0), concat(if(n % 2, 'W', 'w'), n DIV 2),
            date '2000-01-01' + INTERVAL (n % 3000) DAY, n / 4 FROM (
                WITH RECURSIVE s (d) AS (SELECT 0 UNION ALL SELECT d + 1 FROM s WHERE d < 199)
                SELECT a.d * 200 + b.d + 1 AS n FROM s a, s b) numbers WHERE n <= {ROWS}""",
        "ANALYZE TABLE facts",
    ],
    "lite": [
        f"""CREATE TABLE facts (id INTEGER PRIMARY KEY, k INTEGER, name TEXT COLLATE NOCASE, day DATE,
                                amount DECIMAL(9, 2));
            WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {ROWS})
            INSERT INTO facts SELECT n, nullif(n % 6000, 0), iif(n % 2, 'W', 'w') || (n / 2),
                date('2000-01-01', '+' || (n % 3000) || ' days'), n / 4.0 FROM s;
            CREATE INDEX by_k ON facts (k);
            CREATE INDEX by_name ON facts (name);
            ANALYZE;"""
    ],
}


class Facts:
    """The table at one source. In a query, `{facts}` stands for it."""

    def __init__(self, session, table, oracle):
        self.session, self.table, self.oracle = session, table, oracle

    def plan(self, sql, options="ANALYZE"):
        lines = self.session.execute(f"EXPLAIN ({options}) " + sql.format(facts=self.table)).fetchall()
        return "\n".join(line for (line,) in lines)

    def check(self, sql, oracle_table="facts"):
        """Compares the rows with PostgreSQL's, and gives the plan as it ran."""
        rows = self.session.execute(sql.format(facts=self.table)).fetchall()
        assert rows == self.oracle.query(sql.format(facts=oracle_table))
        return self.plan(sql)


def fetched(plan):
    """The queries that the one source was asked, and the rows that it gave."""
    return tuple(map(int, re.search(r"^Source \w+: queries=(\d+) rows=(\d+)", plan, re.MULTILINE).groups()))


@pytest.fixture(scope="module")
def databases(module_headgate, postgres, mariadb, tmp_path_factory):
    made = {
        "pg": postgres.create_database(),
        "my": mariadb.create_database(),
        "lite": SqliteDatabase(tmp_path_factory.mktemp("keys") / "source.db"),
    }
    for name, database in made.items():
        database.execute(*FILL[name])
        module_headgate.attach(name, database, max_connections=1)
    module_headgate.attach("pg_wide", made["pg"])
    # On a busy machine, the first few trips make a source seem far away.
    module_headgate.execute(*[f"TABLE {name}.public.facts LIMIT 1" for name in ("pg", "pg_wide")] * 5)
    return made


@pytest.fixture(params=["pg", "pg_wide", "my", "lite"])
def facts(request, module_headgate, databases):
    schema = {"my": databases["my"].dbname, "lite": "main"}.get(request.param, "public")
    with module_headgate.connect() as session:
        yield Facts(session, f"{request.param}.{schema}.facts", databases["pg"])


def joined(keys, column="k", table="{facts}"):
    return f"SELECT f.id FROM {table} f JOIN ({keys}) keys (key) ON f.{column} = key ORDER BY 1"


def test_scattered_keys_go_as_a_list(facts):
    sql = joined("SELECT nullif(n % 100 * 53, 0) FROM generate_series(1, 200) n")
    assert re.search(r"Remote Keys: (f\.)?k$", facts.plan(sql, "COSTS off"), re.MULTILINE)
    plan = facts.check(sql)
    assert "(99 keys in 1 list)" in plan
    assert fetched(plan) == (1, 99 * 4)


def test_runs_of_keys_go_as_ranges(facts):
    plan = facts.check(joined("SELECT n + n / 101 * 20000 FROM generate_series(1, 200) n", "id"))
    assert "(2 ranges)" in plan
    assert fetched(plan) == (1, 200)


@pytest.mark.parametrize("kind", ["smallint", "integer", "bigint"])
@pytest.mark.parametrize("shift", [0, -20_000, 20_000])
def test_many_keys_go_as_a_bitmap(module_headgate, databases, kind, shift):
    """The table's extremes would overflow if the least key were taken from them."""
    top = {"smallint": 2**15, "integer": 2**31, "bigint": 2**63}[kind]
    databases["pg"].execute(
        f"CREATE TABLE IF NOT EXISTS wide_{kind} AS SELECT n AS id, (n % 60000 - 30000)::{kind} AS k"
        " FROM generate_series(1, 120000) n"
        f" UNION ALL VALUES (-1, ({-top})::{kind}), (-2, {top - 1}), (-3, NULL)",
        f"ALTER TABLE wide_{kind} ALTER k SET STATISTICS 500",  # so that it samples the extremes
        f"ANALYZE wide_{kind}",
    )
    sql = joined(f"SELECT n * 7 + {shift} FROM generate_series(-2000, 2000) n", table=f"{{facts}}_{kind}")
    with module_headgate.connect() as session:
        plan = Facts(session, "pg_wide.public.wide", databases["pg"]).check(sql, oracle_table="wide")
        assert "(4001 keys in a bitmap)" in plan
        assert fetched(plan)[1] == len(databases["pg"].query(sql.format(facts="wide")))


def test_no_keys_mean_no_query(facts):
    assert fetched(facts.check(joined("SELECT n FROM generate_series(1, 20) n WHERE n * n < 0"))) == (0, 0)
    assert fetched(facts.check(joined("SELECT nullif(n, n) FROM generate_series(1, 20) n"))) == (0, 0)


def test_keys_that_match_everything_are_not_awaited(facts):
    sql = "SELECT count(*), max(f.name || key) FROM {facts} f JOIN generate_series(1, 24000) key ON id = key"
    assert "Remote Keys" not in facts.check(sql)


def test_no_keys_are_sent_without_pushdown(facts):
    facts.session.execute("SET pushdown = off")
    assert fetched(facts.check(joined("SELECT generate_series(1, 3)"))) == (1, ROWS)


@pytest.mark.parametrize(
    ("column", "key"),
    [
        ("name", "'w' || n * 7"),
        ("name", "(ARRAY['w5', 'w5 ', 'it''s', 'a\\b', '😀', '', 'NULL', '\"', 'W9'])[n]"),
        ("day", "date '2000-01-01' + n * 13"),
        ("day", "(ARRAY[date 'infinity', '0044-03-15 BC', '2000-02-02'])[n]"),
        ("amount", "n * 0.125"),
        ("amount", "(ARRAY[numeric 'NaN', 1e40, 2.2500])[n]"),
        ("k", "(ARRAY[5000000007, -5000000000, 7])[n]"),
    ],
)
def test_keys_of_each_type(facts, column, key):
    facts.check(joined(f"SELECT {key} FROM generate_series(1, 20) n", column))


@pytest.mark.parametrize(
    ("column", "key", "rows"),
    [
        ("k", "(ARRAY[7, 8.0, 8.5, 1e30, numeric 'NaN', NULL])[n]", 12),
        ("k::text", "(ARRAY['7', ' 8', 'nine', '99999999999'])[n]", 8),
        ("day", "(ARRAY[timestamp '2000-02-02', '2000-02-03 12:00'])[n]", 16),
        ("k::text", "'none'", 0),
    ],
)
def test_keys_pass_back_through_a_cast(facts, column, key, rows):
    plan = facts.check(joined(f"SELECT {key} FROM generate_series(1, 6) n", column))
    if column != "day" or "lite" not in facts.table:  # SQLite compares dates as text.
        assert fetched(plan)[1] == rows


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("id > (SELECT max(n) FROM generate_series(1, 23990) n) + 5", 6),
        ("id <= (SELECT n FROM generate_series(1, 9) n WHERE n * n = 49)", 7),
        ("id > (SELECT max(n) * 5000000000 FROM generate_series(1, 2) n)", 0),
        ("id < (SELECT max(n) * 5000000000 FROM generate_series(1, 2) n)", ROWS),
        ("id < (SELECT max(n) FROM generate_series(1, 0) n)", 0),
        ("EXISTS (SELECT FROM generate_series(100, 103) n WHERE id BETWEEN n AND n + 2)", 6),
        ("NOT EXISTS (SELECT FROM generate_series(100, 103) n WHERE id > n)", ROWS),
    ],
)
def test_an_inequality_sends_its_bound(facts, condition, rows):
    assert fetched(facts.check(f"SELECT id FROM {{facts}} WHERE {condition} ORDER BY 1"))[1] == rows


@pytest.mark.parametrize("moment", ["2008-03-16 12:00", "2000-01-03", "infinity", "-infinity"])
@pytest.mark.parametrize("comparison", ["<", "<=", ">", ">="])
def test_a_timestamp_bounds_a_date(facts, moment, comparison):
    latest = f"SELECT max(timestamp '{moment}' + n * interval '0') FROM generate_series(1, 2) n"
    plan = facts.check(f"SELECT id FROM {{facts}} WHERE day {comparison} ({latest}) ORDER BY 1")
    if (moment[:4], comparison[0]) in [("2008", ">"), ("2000", "<")] and "lite" not in facts.table:
        assert fetched(plan)[1] <= 24


def test_keys_pass_a_limit_for_each_of_them(facts):
    plan = facts.check(
        """SELECT key, id FROM generate_series(1, 4) key,
           LATERAL (SELECT id FROM {facts} WHERE k = key ORDER BY id DESC LIMIT 2) latest ORDER BY 1, 2"""
    )
    assert fetched(plan)[1] <= 16


def test_batches_give_no_row_twice(facts):
    """'W1' and 'w1' are far apart in the order of the keys, and one key to a source that ignores case."""
    facts.session.execute("SET pushdown_costing = off")
    words = "SELECT letter || n FROM generate_series(1, 1000) n, unnest(ARRAY['w', 'W']) letter"
    padding = "SELECT 'a' || n || repeat('x', 2000) FROM generate_series(1, 200) n"
    queries, rows = fetched(facts.check(joined(f"{words} UNION ALL {padding}", "name")))
    assert queries > 1
    assert rows == 2000


def test_keys_of_two_columns(facts):
    facts.session.execute("SET pushdown_costing = off")
    plan = facts.check(
        """SELECT id FROM {facts}
           JOIN (SELECT n * 11, 'w' || n * 11 / 2 FROM generate_series(1, 40) n) keys (a, b)
           ON k = a AND name = b ORDER BY 1"""
    )
    assert plan.count("(40 keys in 1 list)") == 2


@pytest.mark.parametrize(
    ("inner", "is_reached"),
    [
        ("SELECT k, count(*) AS id FROM {facts} GROUP BY k", True),
        ("SELECT a.k, b.id FROM {facts} a LEFT JOIN {facts} b ON b.id = a.id + 23000", True),
        ("SELECT k, id FROM {facts} UNION ALL SELECT id, k FROM {facts}", True),
        ("SELECT k, rank() OVER (PARTITION BY k ORDER BY id) AS id FROM {facts}", True),
        ("SELECT k, rank() OVER (ORDER BY id) AS id FROM {facts}", False),
        ("SELECT k, id FROM {facts} ORDER BY id LIMIT 7000", False),
        ("SELECT max(k) AS k, day - date '2000-01-01' AS id FROM {facts} GROUP BY day", False),
    ],
)
def test_keys_go_as_deep_as_is_valid(facts, inner, is_reached):
    facts.session.execute("SET pushdown_costing = off")
    plan = facts.check(joined("SELECT n * 997 FROM generate_series(1, 5) n", table=f"({inner})"))
    assert ("keys in 1 list" in plan) == is_reached


@pytest.mark.parametrize("join", ["JOIN", "LEFT JOIN"])
def test_keys_cross_a_join_to_a_grouping(module_headgate, databases, join):
    """The view fails for any row that the keys would have dropped."""
    databases["pg"].execute(
        "CREATE OR REPLACE VIEW touchy AS SELECT k, id / (k % 997 = 0)::int AS id FROM facts"
    )
    inner = f"""(SELECT a.k, a.id + b.least AS id FROM pg.public.facts a
                 {join} (SELECT k, min(id) AS least FROM pg.public.touchy GROUP BY k) b ON a.k = b.k)"""
    sql = joined("SELECT n * 997 FROM generate_series(1, 5) n", table=inner)
    with module_headgate.connect() as session:
        session.execute("SET pushdown_costing = off")
        rows = session.execute(sql).fetchall()
    assert rows == databases["pg"].query(sql.replace("pg.public.", "").replace("touchy", "facts"))


@pytest.mark.parametrize(
    "rows",
    [
        "{facts} LEFT JOIN generate_series(1, 5) key ON k = key",
        "{facts} FULL JOIN generate_series(-1, 5) key ON k = key",
        "generate_series(-1, 5) key LEFT JOIN {facts} ON k = key",
        "{facts} WHERE NOT EXISTS (SELECT FROM generate_series(1, 5) key WHERE k = key)",
        "{facts} WHERE k NOT IN (SELECT generate_series(1, 5))",
        "generate_series(-1, 5) key WHERE key NOT IN (SELECT k FROM {facts})",
        "{facts} JOIN (SELECT nullif(generate_series(0, 3), 0)) keys (key) ON k IS NOT DISTINCT FROM key",
    ],
)
def test_rows_that_match_no_key_are_kept_where_they_count(facts, rows):
    facts.check(f"SELECT count(*) FROM {rows}")
