"""What runs where, by cost. PostgreSQL is a source and, since it holds every table, also the oracle."""

import re

import psycopg
import pytest

from harness.sqlite import SqliteDatabase

POSTGRES_TABLES = [
    """CREATE TABLE sales AS SELECT n AS id, n % 200 AS shop, n % 20000 AS buyer, nullif(n % 7, 0) AS units,
       (n % 977 / 4.0)::numeric(9, 2) AS amount, date '2020-01-01' + n % 1000 AS day
       FROM generate_series(1, 60000) n""",
    "CREATE TABLE buyers AS SELECT n AS id, n % 5 AS tier FROM generate_series(0, 19999) n",
    "CREATE TABLE shops AS SELECT n % 190 AS id, n % 9 AS region FROM generate_series(0, 199) n",
    """CREATE TABLE visits AS SELECT n AS id, n % 20000 AS buyer, n % 4 AS door
       FROM generate_series(1, 40000) n""",
    "ALTER TABLE sales ADD PRIMARY KEY (id)",
    "ALTER TABLE buyers ADD PRIMARY KEY (id)",
    "CREATE INDEX ON sales (buyer)",
    "CREATE VIEW sales_view AS SELECT * FROM sales",
    "ANALYZE",
]
NUMBERS = """(WITH RECURSIVE s (d) AS (SELECT 0 UNION ALL SELECT d + 1 FROM s WHERE d < 199)
              SELECT a.d * 200 + b.d AS n FROM s a, s b) numbers"""
MARIADB_TABLES = [
    "CREATE TABLE shops (id int, region int)",
    f"INSERT INTO shops SELECT n % 190, n % 9 FROM {NUMBERS} WHERE n < 200",
    "CREATE TABLE buyers (id int PRIMARY KEY, tier int)",
    f"INSERT INTO buyers SELECT n, n % 5 FROM {NUMBERS} WHERE n < 20000",
    "CREATE TABLE visits (id int PRIMARY KEY, buyer int, door int)",
    f"INSERT INTO visits SELECT n + 1, (n + 1) % 20000, (n + 1) % 4 FROM {NUMBERS}",
    "ANALYZE TABLE shops, buyers, visits",
]
SQLITE_TABLES = f"""
    CREATE TABLE pairs (a INTEGER, b INTEGER, PRIMARY KEY (a, b));
    INSERT INTO pairs SELECT n / 200, n % 200 FROM {NUMBERS};
"""


class Federation:
    """In a query, `pg.` and `my.` before a table's name say where it is read."""

    def __init__(self, server, postgres, mariadb):
        self.server, self.postgres, self.mariadb = server, postgres, mariadb

    def qualify(self, sql):
        return sql.replace("pg.", "pg.public.").replace("my.", f"my.{self.mariadb.dbname}.")

    def run(self, sql, setting="pushdown = on"):
        with self.server.connect() as session:
            session.execute(f"SET {setting}")
            return session.execute(self.qualify(sql)).fetchall()

    def plan(self, sql, setting="pushdown = on"):
        return "\n".join(line for (line,) in self.run("EXPLAIN " + sql, setting))

    def check(self, sql, setting="pushdown = on"):
        """Compares the rows, down to the scales of numerics, and gives the plan."""
        expected = self.postgres.query(re.sub(r"\b(pg|my)\.", "", sql))
        assert expected and repr(self.run(sql, setting)) == repr(expected)
        return self.plan(sql, setting)


def fragments(plan):
    return re.findall("Remote SQL: (.*)", plan)


def fragment_on(table, plan):
    (found,) = [sql for sql in fragments(plan) if table in sql]
    return found


@pytest.fixture(scope="module")
def federation(module_headgate, postgres, mariadb, tmp_path_factory):
    pg, my = postgres.create_database(), mariadb.create_database("placement")
    pg.execute(*POSTGRES_TABLES)
    my.execute(*MARIADB_TABLES)
    lite = SqliteDatabase(tmp_path_factory.mktemp("lite") / "placement.db")
    lite.execute(SQLITE_TABLES)
    for catalog, source in {"pg": pg, "my": my, "lite": lite}.items():
        module_headgate.attach(catalog, source)
    return Federation(module_headgate, pg, my)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT shop, count(*), sum(amount) FROM pg.sales GROUP BY 1 ORDER BY 1",
        "SELECT units, count(*) FROM pg.sales_view GROUP BY 1 ORDER BY 1",
        "SELECT count(*) FROM pg.sales s JOIN pg.buyers b ON b.id = buyer WHERE tier = 2",
        "SELECT id, amount FROM pg.sales ORDER BY amount DESC, id LIMIT 5",
        "SELECT count(*) FROM my.visits GROUP BY door",
    ],
)
def test_a_source_computes_all_that_reduces_its_rows(federation, sql):
    plan = federation.check(sql)
    assert plan.startswith("Foreign Scan") and len(fragments(plan)) == 1


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("SELECT id, sum(amount) FROM pg.sales GROUP BY 1 ORDER BY 1", "GROUP BY"),
        (
            "SELECT b.id FROM pg.shops a JOIN pg.sales b ON region = units WHERE b.id < 5000 ORDER BY 1",
            "JOIN",
        ),
        ("SELECT id, units, id::bigint + units FROM pg.sales ORDER BY 1", "+"),
        ("SELECT id FROM pg.sales ORDER BY amount, id", "ORDER BY"),
    ],
)
def test_work_that_saves_nothing_stays_local_and_says_why(federation, sql, words):
    plan = federation.check(sql)
    assert "Local Because: it costs less here" in plan and words not in "".join(fragments(plan))
    assert words in "".join(fragments(federation.check(sql, "pushdown_costing = off")))


def test_a_subquery_that_the_source_would_run_for_each_row_stays_local(federation):
    sql = """SELECT count(*) FROM pg.buyers b
        WHERE id < 100 AND (tier = 0 OR EXISTS (SELECT FROM pg.visits WHERE id = b.id * 3::bigint))"""
    assert len(fragments(federation.check(sql))) == 2


def test_every_local_step_over_foreign_rows_has_a_reason(federation):
    plan = federation.plan(
        "SELECT region, stddev(amount) FROM pg.sales JOIN my.shops s ON s.id = shop GROUP BY 1 ORDER BY 2"
    )
    assert plan.count("Local Because") == plan.count("(rows=") + 1 - plan.count("Foreign Scan") >= 3


@pytest.mark.parametrize(
    "sql",
    [
        """SELECT region, count(*), avg(units), min(day), count(*) FILTER (WHERE units > 3)
           FROM pg.sales JOIN my.shops s ON s.id = shop GROUP BY 1 ORDER BY 1""",
        """SELECT region, sum(amount)
           FROM pg.sales JOIN my.shops s ON s.id = shop GROUP BY 1 ORDER BY 1""",
        "SELECT region, sum(units) FROM pg.sales LEFT JOIN my.shops s ON s.id = shop GROUP BY 1 ORDER BY 1",
        "SELECT max(region), count(*) FROM pg.sales JOIN my.shops s ON s.id = shop",
        "SELECT count(*), sum(amount) FROM pg.sales JOIN my.shops s ON s.id = shop AND region + shop < 0",
        """SELECT b.region, units > 3, sum(amount) FROM pg.sales JOIN my.shops a ON a.id = shop
           JOIN my.shops b ON b.id = a.region + shop GROUP BY 1, 2 ORDER BY 1, 2""",
        "SELECT count(*) FROM pg.sales WHERE NOT EXISTS (SELECT FROM my.shops s WHERE s.id = shop)",
        """SELECT n, count(*) FROM (SELECT units FROM pg.sales UNION ALL SELECT door FROM my.visits) u (n)
           GROUP BY 1 ORDER BY 1""",
        "SELECT id, id NOT IN (SELECT units FROM pg.sales) FROM my.shops ORDER BY 1",
    ],
)
def test_a_source_groups_its_rows_before_they_meet_others(federation, sql):
    assert re.search("GROUP BY|DISTINCT", fragment_on("sales", federation.check(sql)))
    assert not re.search("GROUP BY|DISTINCT", fragment_on("sales", federation.check(sql, "pushdown = off")))


def test_an_average_goes_to_mariadb_as_a_sum_and_a_count(federation):
    plan = federation.check("SELECT door, avg(buyer) FROM my.visits GROUP BY 1 ORDER BY 1")
    assert "GROUP BY" in fragment_on("visits", plan)


def test_each_distinct_aggregate_is_sent_on_its_own(federation):
    sent = fragments(
        federation.check("SELECT count(DISTINCT shop), count(DISTINCT units), sum(amount) FROM pg.sales")
    )
    assert sent and all(re.search(r"count\(|sum\(", sql) for sql in sent)


def test_first_rows_are_taken_below_an_outer_join_and_a_union(federation):
    outer = """SELECT s.id, tier FROM pg.sales s LEFT JOIN my.buyers b ON b.id = buyer
        ORDER BY amount DESC, 1 LIMIT 4"""
    assert "LIMIT 4" in fragment_on("sales", federation.check(outer))
    union = """SELECT buyer, id FROM pg.sales UNION ALL SELECT buyer, id FROM my.visits
        ORDER BY 1 DESC, 2 LIMIT 4 OFFSET 3"""
    assert ["LIMIT 7" in sql for sql in fragments(federation.check(union))] == [True, True]


def test_tables_of_one_source_are_joined_there_wherever_the_query_names_them(federation):
    plan = federation.check("""SELECT s.id, region FROM pg.sales s JOIN my.shops h ON h.id = shop
        JOIN pg.buyers b ON b.id = buyer WHERE tier = 3 AND b.id % 100 = 3 ORDER BY 1, 2""")
    assert "buyers" in fragment_on("sales", plan)


def test_a_filter_that_stays_local_does_not_keep_a_join_from_the_source(federation):
    plan = federation.check("""SELECT s.id FROM pg.sales s JOIN pg.buyers b ON b.id = buyer
        WHERE b.id % 1000 = 3 AND quote_nullable(s.units::text) > '''4' ORDER BY 1""")
    assert "buyers" in fragment_on("sales", plan) and re.search("Filter: .*quote_nullable", plan)


def test_a_wide_join_at_one_source_is_planned(federation):
    joins = " ".join(f"JOIN pg.buyers b{n} ON b{n}.id = b0.id" for n in range(1, 80))
    assert fragments(federation.plan(f"SELECT count(*) FROM pg.buyers b0 {joins}"))


def test_a_sorted_common_table_is_read_in_order(federation):
    sql = "WITH t AS MATERIALIZED (SELECT id FROM pg.sales ORDER BY amount DESC, id) SELECT id FROM t"
    federation.check(sql, "pushdown_costing = off")


def test_a_unique_key_is_known_to_find_one_row(federation):
    assert " rows=1 " in federation.plan("SELECT * FROM lite.main.pairs WHERE a = 3 AND b = 4")


def test_what_mariadb_has_analyzed_steers_the_estimate(federation):
    database = federation.mariadb
    database.execute("CREATE TABLE analyzed AS SELECT * FROM buyers")
    if "MariaDB" not in database.query("SELECT version()")[0][0]:
        pytest.skip("MySQL keeps no such figures")
    database.execute("ANALYZE TABLE analyzed PERSISTENT FOR ALL")
    for condition, rows in {"tier = 1": 4000, "id >= 19000": 1000}.items():
        estimate = re.search(r"rows=(\d+)", federation.plan(f"SELECT id FROM my.analyzed WHERE {condition}"))
        assert int(estimate[1]) == pytest.approx(rows, rel=0.25)


def test_the_tables_of_a_source_are_checked_together(federation):
    def questions(sql):
        federation.plan(sql)
        ((_, before),) = federation.mariadb.query("SHOW GLOBAL STATUS LIKE 'Questions'")
        federation.plan(sql)
        ((_, after),) = federation.mariadb.query("SHOW GLOBAL STATUS LIKE 'Questions'")
        return int(after) - int(before)

    assert questions("SELECT FROM my.shops, my.buyers, my.visits") == questions("SELECT FROM my.shops")


def test_a_change_to_any_table_of_a_statement_is_seen_at_once(federation):
    federation.postgres.execute("CREATE TABLE changing AS SELECT 1 AS id")
    sql = "SELECT c.* FROM my.buyers b JOIN pg.buyers USING (id) JOIN pg.changing c USING (id)"
    assert federation.run(sql) == [(1,)]
    federation.postgres.execute("ALTER TABLE changing ADD word text DEFAULT 'new'")
    assert federation.run(sql) == [(1, "new")]
    federation.postgres.execute("ALTER TABLE changing RENAME word TO term")
    assert federation.run("SELECT term FROM pg.changing") == [("new",)]
    federation.postgres.execute("DROP TABLE changing")
    with pytest.raises(psycopg.errors.UndefinedTable):
        federation.run(sql)


@pytest.mark.parametrize(
    "results",
    [
        "sum(units), avg(amount), count(DISTINCT shop), count(*) FILTER (WHERE id > 9)",
        "count(DISTINCT shop) FILTER (WHERE id < 0), max(day)",
    ],
)
def test_distinct_and_plain_aggregates_share_one_grouping(federation, results):
    plan = federation.check(f"SELECT units, {results} FROM pg.sales GROUP BY 1 ORDER BY 1")
    assert "GROUP BY" in fragment_on("sales", plan)
    federation.check(f"SELECT {results} FROM pg.sales WHERE id < 0")


def test_the_first_rows_by_rank_are_known_to_be_few(federation):
    ranked = "SELECT id, rank() OVER (PARTITION BY shop ORDER BY id) AS place FROM pg.sales"
    plan = federation.check(
        f"SELECT * FROM ({ranked}) ranked WHERE place <= 2 ORDER BY 1", "pushdown_costing = off"
    )
    assert "OVER" in fragment_on("sales", plan) and "rows=400" in plan


@pytest.mark.parametrize(
    "summed",
    [
        "CASE WHEN kind > 1 THEN total ELSE 0 END",
        "coalesce(total, 0)",
        "CASE WHEN kind < 9 THEN total ELSE 0 END",
    ],
)
def test_a_sum_with_zeros_keeps_its_scale(federation, summed):
    """One group has only zeros, one only nulls, and one both."""
    rows = "SELECT id, CASE WHEN door < 3 THEN door END AS kind, CASE WHEN door % 2 = 1 THEN buyer * 0.25 END"
    for source in federation.postgres, federation.mariadb:
        source.execute(
            "DROP TABLE IF EXISTS bills",
            "CREATE TABLE bills (id int, kind int, total decimal(9, 2))",
            f"INSERT INTO bills {rows} FROM visits",
        )
    federation.mariadb.execute("ANALYZE TABLE bills")
    plan = federation.check(
        f"SELECT kind, sum({summed}) FROM my.bills GROUP BY 1 ORDER BY 1", "pushdown_costing = off"
    )
    assert "GROUP BY" in fragment_on("bills", plan)
    federation.check(f"SELECT sum({summed}) FROM my.bills WHERE id < 0", "pushdown_costing = off")


def rows_fetched(federation, sql):
    plan = "\n".join(line for (line,) in federation.run("EXPLAIN ANALYZE " + sql))
    return sum(map(int, re.findall(r"^Source \w+: queries=\d+ rows=(\d+)", plan, re.MULTILINE)))


@pytest.mark.parametrize(
    ("rows", "is_enough"),
    [
        ("pg.sales s JOIN my.buyers b ON b.id = buyer", True),
        ("pg.sales s JOIN my.buyers b ON b.id = buyer JOIN my.shops p ON p.id = shop WHERE tier < 3", True),
        ("pg.sales s WHERE buyer IN (SELECT id FROM my.buyers WHERE tier = 1)", True),
        ("pg.sales s JOIN my.buyers b ON b.id = buyer WHERE s.id + tier < 50000", False),
        ("pg.sales s JOIN my.buyers b ON b.id = buyer WHERE s.id + tier NOT BETWEEN 50000 AND 59998", False),
    ],
)
def test_top_rows_are_first_sought_among_the_sources_first(federation, rows, is_enough):
    sql = f"SELECT s.id, amount FROM {rows} ORDER BY s.id DESC LIMIT 7 OFFSET 2"
    assert "Fallback" in federation.check(sql)
    assert (rows_fetched(federation, sql) < 10_000) == is_enough
