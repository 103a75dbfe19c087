"""Each of Databricks' spellings must give what PostgreSQL gives for its own way of saying the same."""

import pytest
from psycopg import errors

SALES = """CREATE VIEW sales (id, region, amount, qualify) AS
    VALUES (1, 'north', 10, true), (2, 'north', 30, false), (3, 'south', 20, true), (4, NULL, 5, NULL)"""
RANK = "row_number() OVER (PARTITION BY region ORDER BY amount)"
FIRSTS = "SELECT DISTINCT ON (region) id FROM sales ORDER BY region, amount"
DAY = "TIMESTAMP '2024-01-31'"

SPELLINGS = {
    "SELECT region, sum(amount) FROM sales GROUP BY ALL": "SELECT region, sum(amount) FROM sales GROUP BY 1",
    "SELECT region FROM sales GROUP BY ALL HAVING count(*) > 1": "SELECT 'north' AS region",
    "SELECT region, id FROM sales ORDER BY ALL LIMIT 1": "SELECT 'north' AS region, 1 AS id",
    "SELECT region, id FROM sales ORDER BY ALL DESC NULLS LAST LIMIT 2": (
        "SELECT region, id FROM sales ORDER BY 1 DESC NULLS LAST, 2 DESC LIMIT 2"
    ),
    f"SELECT id FROM sales QUALIFY {RANK} = 1": FIRSTS,
    f"SELECT id FROM sales s WHERE true QUALIFY ({RANK}) IN (1) -- why\nORDER BY id": FIRSTS,
    f"SELECT id FROM (SELECT * FROM sales) QUALIFY {RANK} = 1": FIRSTS,
    f"SELECT id FROM (SELECT id, {RANK} AS n FROM sales QUALIFY n = 1) s": FIRSTS,
    "SELECT id FROM sales WINDOW w AS (PARTITION BY region ORDER BY id) QUALIFY rank() OVER w = 1": FIRSTS,
    "SELECT id FROM sales QUALIFY rank() OVER w = 1 WINDOW w AS (PARTITION BY region ORDER BY id)": FIRSTS,
    f"SELECT id FROM sales QUALIFY {RANK} = 2 UNION SELECT id FROM sales QUALIFY max(id) OVER () = id": (
        "SELECT 2 AS id UNION SELECT 4"
    ),
    "SELECT region FROM sales GROUP BY ALL QUALIFY rank() OVER (ORDER BY region) = 2": (
        "SELECT 'south' region"
    ),
    f"SELECT id FROM sales WHERE qualify QUALIFY qualify AND {RANK} = 1": (
        "SELECT id FROM sales WHERE qualify"
    ),
    "SELECT * EXCEPT (region, qualify) FROM sales": "SELECT id, amount FROM sales",
    "SELECT 0 AS n, s.* EXCEPT (id), 1 AS m FROM sales s": (
        "SELECT 0 n, region, amount, qualify, 1 m FROM sales"
    ),
    f"SELECT {DAY} + INTERVAL 30 DAYS": f"SELECT {DAY} + INTERVAL '30 days'",
    f"SELECT {DAY} + INTERVAL '30' DAYS AS d": f"SELECT {DAY} + INTERVAL '30 days' AS d",
    f"SELECT {DAY} + INTERVAL -1 MONTH": f"SELECT {DAY} - INTERVAL '1 month'",
    "SELECT INTERVAL 1 YEAR -2 MONTHS '3' DAY 1.5 seconds": "SELECT INTERVAL '10 months 3 days 1.5 s'",
    "SELECT INTERVAL -'-2' WEEKS AS w, INTERVAL '1.5' DAY AS d": (
        "SELECT '14 d'::interval w, '1 d'::interval d"
    ),
    "SELECT current_date() = current_date, current_timestamp() = now()": 'SELECT true "?column?", 1 = 1',
    "SELECT ARRAY('a', 'b'), ARRAY(ARRAY((1 + 2), 3))": "SELECT ARRAY['a', 'b'], ARRAY[[3, 3]]",
    "SELECT ARRAY((SELECT 1), 2), ARRAY((SELECT 3))": "SELECT ARRAY[1, 2], ARRAY[3]",
    "SELECT CAST(ARRAY() AS ARRAY<STRING>), '{{1}}'::ARRAY<ARRAY<LONG>>": (
        "SELECT ARRAY[]::text[], '{{1}}'::int8[]"
    ),
    "SELECT 1::STRING, 2::DOUBLE, 3::TINYINT, 'a'::BINARY, '2024-01-31'::TIMESTAMP_NTZ": (
        f"SELECT 1::text, 2::float8, 3::int2, 'a'::bytea, {DAY}"
    ),
    "SELECT try_cast(x AS int) AS n FROM (VALUES ('1'), ('one')) v (x)": "SELECT 1 AS n UNION SELECT NULL",
    "SELECT `id`+1 AS `a;b``\"'c` FROM `public`.`sales`": 'SELECT id + 1 AS "a;b`""\'c" FROM sales',
    "SELECT * FROM (VALUES (1)), (SELECT 2 AS b) WHERE b > 0": "SELECT 1 AS column1, 2 AS b",
    "SELECT * FROM ((SELECT 1 AS a) JOIN ((SELECT 1 AS a) UNION (SELECT 2)) USING (a))": "SELECT 1 AS a",
    "SELECT * FROM VALUES (1), (2) AS v (a), VALUES (3)": "SELECT 1 AS a, 3 AS column1 UNION SELECT 2, 3",
    "SELECT ARRAY(10, 20)[1] AS n": "SELECT 10 AS n",
    "SELECT b FROM (SELECT 1 AS a) LEFT JOIN LATERAL (SELECT a + 1 AS b) ON true": "SELECT 2 AS b",
    f"SELECT datediff(DAY, {DAY}, TIMESTAMP '2024-03-01 12:00') AS n": "SELECT 30::int8 AS n",
    f"SELECT dateadd(MONTH, 1, {DAY}) AS d": f"SELECT {DAY} + INTERVAL '1 month' AS d",
}

# These only look like Databricks', and mean to Headgate what they do to PostgreSQL.
LOOKALIKES = [
    "SELECT qualify.id, 1 qualify FROM sales qualify WHERE qualify.qualify",
    "SELECT a FROM sales qualify (a)",
    "SELECT INTERVAL '30' days",
    "SELECT interval - 1 days FROM (SELECT 3 AS interval) t",
    "SELECT 1 AS except, 2 string, 3 double, 4 AS array",
    "SELECT region FROM sales GROUP BY ALL region",
    "SELECT * FROM (SELECT 1 AS a) t EXCEPT (SELECT 2)",
    "SELECT ARRAY(SELECT 1), '`a` GROUP BY ALL' /* ` */",
]
# And these do so even in a statement that is rewritten.
BYSTANDERS = [
    "SELECT qualify, NOT qualify AS b, qualify IS NULL FROM sales WHERE qualify OR id = 2 GROUP BY qualify",
    "SELECT qualify.id FROM sales qualify JOIN sales s ON s.id = qualify.id",
    "SELECT id, qualify FROM sales ORDER BY qualify DESC, id LIMIT 1",
    f"SELECT extract(year FROM (SELECT {DAY})), 1 IS DISTINCT FROM (SELECT 2)",
    "SELECT id, (SELECT 1) AS one FROM sales GROUP BY id, (SELECT 2)",
    "SELECT t.array < 2 AS b, t.user FROM (SELECT 1 AS array, 2 AS user) t",
]

# Each error must point at the caret's place.
MISTAKES = {
    "SELECT `é é`, ^nothing FROM (SELECT 1 AS `é é`)": 'column "nothing" does not exist',
    "SELECT INTERVAL 1 DAY, current_date(), * EXCEPT (id, ^nothing) FROM sales": "nothing",
    "SELECT id FROM (SELECT 1 AS id) QUALIFY rank() OVER () = ^nothing": "nothing",
    "SELECT 1; CREATE VIEW v AS SELECT ARRAY(1), ^`no thing`": "no thing",
    "SELECT INTERVAL 1 DAY FROM (SELECT 1) WHERE ^ORDER BY ALL": 'syntax error at or near "ORDER"',
    "SELECT 1 AS a ^`b`": 'syntax error at or near "`b`"',
    "SELECT ARRAY(1, ^)": 'syntax error at or near ")"',
    "SELECT 1 FROM sales QUALIFY id =^": "syntax error at end of input",
    "SELECT rank() OVER (ORDER BY ^ALL) FROM sales": "ALL must be the only key",
    "SELECT * ^EXCEPT (id + 1) FROM sales": "list of column names",
    "CREATE FUNCTION f(a STRING) RETURNS int RETURN 1 + ^nothing": "nothing",
    "CREATE FUNCTION f() RETURNS int LANGUAGE sql AS $body$ SELECT 'é', ^FROM $body$": "syntax error",
}


@pytest.fixture(scope="module")
def servers(module_headgate, postgres):
    pair = module_headgate, postgres.create_database()
    for server in pair:
        server.execute(SALES)
    return pair


def answer(server, sql):
    with server.connect() as session:
        cursor = session.execute(sql)
        return [(column.name, column.type_code) for column in cursor.description], sorted(cursor, key=repr)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_spelling_means_what_postgres_says_another_way(servers, spelling):
    headgate, postgres = servers
    assert answer(headgate, spelling) == answer(postgres, SPELLINGS[spelling])


def test_explain_formatted_is_explain(servers):
    headgate, _ = servers
    query = "SELECT region FROM sales"
    assert headgate.query(f"EXPLAIN FORMATTED {query}") == headgate.query(f"EXPLAIN {query}")


@pytest.mark.parametrize("sql", LOOKALIKES + BYSTANDERS)
def test_postgres_sql_keeps_its_meaning(servers, sql):
    headgate, postgres = servers
    assert answer(headgate, sql) == answer(postgres, sql)


@pytest.mark.parametrize("sql", BYSTANDERS)
def test_a_rewrite_leaves_the_rest_alone(servers, sql):
    headgate, postgres = servers
    assert answer(headgate, f"SELECT * FROM ({sql})") == answer(postgres, sql)


@pytest.mark.parametrize("marked", MISTAKES)
def test_an_error_points_into_what_was_typed(servers, marked):
    with pytest.raises(errors.ProgrammingError) as caught:
        servers[0].execute(marked.replace("^", ""))
    assert MISTAKES[marked] in caught.value.diag.message_primary
    assert int(caught.value.diag.statement_position) == marked.index("^") + 1


def test_views_and_functions_keep_the_spellings_over_a_restart(headgate):
    headgate.execute(
        SALES,
        "CREATE SCHEMA `my schema`",
        "CREATE FUNCTION `my schema`.label(n LONG COMMENT 'any') RETURNS STRING COMMENT 'c' RETURN '#' || n",
        """CREATE FUNCTION above(least_amount INT DEFAULT 6) RETURNS TABLE READS SQL DATA
           RETURN SELECT * EXCEPT (qualify) FROM sales WHERE amount >= above.least_amount""",
        "CREATE VIEW `Top` AS SELECT `my schema`.label(count(*)), region FROM above() GROUP BY ALL",
    )
    headgate.restart()
    assert headgate.query("SELECT * FROM `Top` ORDER BY ALL") == [("#1", "south"), ("#2", "north")]
