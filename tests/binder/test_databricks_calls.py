"""Databricks' conditionals, structs and try_cast give what PostgreSQL gives for their longer spellings."""

import psycopg
import pytest

FROM_ROWS = " FROM (VALUES (1, 'a', 1.5), (NULL, 'bc', 2.25), (0, NULL, NULL)) t (n, word, price)"
SPELLINGS = {
    "nvl(n, price)": "coalesce(n, price)",
    "ifnull(word, 'none')": "coalesce(word, 'none')",
    "nvl2(n, word, 'none')": "CASE WHEN n IS NOT NULL THEN word ELSE 'none' END",
    "if(n <> 0, 1 / n, price)": "CASE WHEN n <> 0 THEN 1 / n ELSE price END",
    "iff(n = 1, 'one', word)": "CASE WHEN n = 1 THEN 'one' ELSE word END",
    "equal_null(n, nullif(n, 0))": "n IS NOT DISTINCT FROM nullif(n, 0)",
    "array_contains(ARRAY(1, price), n)": "n = ANY (ARRAY[1, price])",
    "array_join(ARRAY('a', word), '-')": "array_to_string(ARRAY['a', word], '-')",
    "lcase(ucase(word)) || len(word) || instr(word, 'c')": "word || length(word) || strpos(word, 'c')",
    "startswith(word, 'b')": "starts_with(word, 'b')",
    "named_struct('a', n, 'b', word)": "ROW(n, word)",
    "to_json(named_struct('a', n, 'B', 'x'))": """(SELECT to_json(r) FROM (SELECT n a, 'x' "B") r)""",
    "(SELECT s.b.c + r.s.a FROM (SELECT named_struct('A', n, 'b', named_struct('c', 2)) s) r)": "2 + n",
    "try_cast(price AS decimal(2,1))": "price::decimal(2,1)",
    "try_cast('x' AS int)": "NULL::int",
    "try_cast(price * 20000 AS smallint)": "CASE WHEN price < 2 THEN (price * 20000)::smallint END",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling(module_headgate, postgres_database, spelling):
    def answer(endpoint, expression):
        with endpoint.connect() as connection:
            cursor = connection.execute(f"SELECT {expression}{FROM_ROWS} ORDER BY n")
            return cursor.description[0].type_code, cursor.fetchall()

    assert answer(module_headgate, spelling) == answer(postgres_database, SPELLINGS[spelling])


@pytest.mark.parametrize("period", [1, 2, 7, 3000])
@pytest.mark.parametrize("type_name", ["integer", "numeric(7,2)", "float8", "jsonb"])
def test_try_cast_among_good_rows(module_headgate, postgres_database, type_name, period):
    numbers = "FROM generate_series(1, 5000) n WHERE n % 11 <> 5 ORDER BY n"
    is_bad = f"n % {period} = 0"
    tried = (
        f"SELECT try_cast(CASE WHEN {is_bad} THEN 'x' ELSE nullif(n, 9)::text END AS {type_name}) {numbers}"
    )
    expected = f"SELECT CASE WHEN NOT {is_bad} THEN nullif(n, 9)::text::{type_name} END {numbers}"
    assert module_headgate.query_text(tried) == postgres_database.query_text(expected)


@pytest.mark.parametrize(
    ("expression", "sqlstate"),
    [
        ("try_cast(1 / n AS smallint)", "22012"),
        ("try_cast(n AS date)", "42846"),
        ("nvl(n)", "42883"),
        ("named_struct('a')", "22023"),
        ("named_struct(word, 1)", "22023"),
        ("n.a", "42P01"),
    ],
)
def test_refusal(module_headgate, expression, sqlstate):
    with pytest.raises(psycopg.Error) as raised:
        module_headgate.query(f"SELECT {expression}{FROM_ROWS}")
    assert raised.value.sqlstate == sqlstate
