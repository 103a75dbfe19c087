"""Each call that a dialect lists is really sent, and gives PostgreSQL's answer over awkward values."""

import random
import re
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import psycopg
import pytest

from differential.typed.statement import ask
from federation.generated.tables import create_catalogs

POSTGRES = ["pg", "pg_odbc"]
MYSQL = ["my", "my_odbc"]
SERVERS = POSTGRES + MYSQL
ALL = [*SERVERS, "lite"]


def cases(*groups):
    """A group is the catalogs, and a text with ";" between the cases."""
    return [
        pytest.param(catalog, [case.strip() for case in text.split(";")], id=f"{catalog}-{number}")
        for number, (catalogs, text) in enumerate(groups)
        for catalog in catalogs
    ]


@pytest.fixture(scope="module")
def world(module_headgate, postgres, mariadb, tmp_path_factory):
    with postgres.create_database().connect() as oracle:
        sources = postgres.create_database(), mariadb.create_database()
        folder = tmp_path_factory.mktemp("sources")
        catalogs = create_catalogs(random.Random(1), module_headgate, oracle, *sources, folder)
        with module_headgate.connect() as headgate:
            headgate.execute("SET pushdown_costing = off; SET TimeZone = 'UTC'")
            oracle.execute("SET TimeZone = 'UTC'")
            prefixes = {catalog.name: catalog.prefix for catalog in catalogs}
            yield SimpleNamespace(headgate=headgate, oracle=oracle, prefixes=prefixes)


def check(world, catalog, query):
    """Compares the answers to a query over {t}, and gives its plan and our answer."""
    ours = query.replace("{t}", world.prefixes[catalog] + "large")
    found, expected = ask(world.headgate, ours), ask(world.oracle, query.replace("{t}", f"{catalog}_large"))
    plan = "\n".join(row[0] for row in ask(world.headgate, f"EXPLAIN (COSTS off) {ours}").rows)
    assert found.sqlstate == expected.sqlstate, f"{ours}\n{found.message}\n{expected.message}\n{plan}"
    assert found.columns == expected.columns, ours
    extra, missing = (
        Counter(found.rows) - Counter(expected.rows),
        Counter(expected.rows) - Counter(found.rows),
    )
    assert (list(extra)[:3], list(missing)[:3]) == ([], []), f"{ours}\n{plan}"
    return plan, found


def is_whole(plan):
    return plan.startswith("Foreign Scan") and "Filter:" not in plan


def check_sent(world, catalog, query, parts):
    """Puts each of the parts in the place of {part}."""
    faults = []
    for part in parts:
        try:
            plan, answer = check(world, catalog, query.replace("{part}", part))
            assert is_whole(plan), f"{part} stays local\n{plan}"
            assert answer.rows, f"{part} gives no rows: {answer.message}"
        except AssertionError as fault:
            faults.append(str(fault))
    assert not faults, "\n".join(faults)


VALUES = cases(
    (
        ALL,
        """length(s); char_length(plain); strpos(s, 'a'); position('B' IN s); s || '!' = 'a!' OR k IS NULL;
        substr(s, 2); substring(s FROM 1 FOR 2); left(s, 1); ltrim(s); rtrim(s); trim(s); coalesce(s, 'none');
        nullif(s, 'a'); CASE WHEN s > 'a' THEN 1 WHEN s IS NULL THEN 2 ELSE 3 END; length(s)::bigint * 2 - 7;
        (length(s) - 3::bigint) / 2; (length(s) - 3::bigint) % 2; (s = 'a')::int; s IS DISTINCT FROM plain;
        s LIKE '_b%'; starts_with(s, 'a'); plain ^@ s""",
    ),
    (["lite"], "s || plain; ltrim(s, 'aä'); btrim(s, 'a'); rtrim(s, ' b')"),
    (
        SERVERS,
        """i4::bigint + k; k::bigint - i4; i4::bigint * j; i8 / -2; i8 % 7; mod(i4, 3); -j::int; abs(j::int);
        price * (1 - price); price + i8; i8::numeric * 4000000000; -price; abs(price); round(price);
        round(price, 1); trunc(price, 1); ceil(price); floor(price); i8::text; f4::float8; c::text; length(c);
        s || c; right(s, 2); reverse(s); replace(s, 'a', 'AA'); octet_length(s); octet_length(raw);
        CASE WHEN b THEN price ELSE 0.00 END; coalesce(d, '2000-01-01'); coalesce(c, c); NOT b; d IS NULL;
        d < '2024-01-01'; d IN ('2024-02-29', NULL); ts::date; d::timestamp; extract(year FROM d);
        extract(quarter FROM d); extract(month FROM ts); extract(day FROM ts); extract(hour FROM ts);
        extract(minute FROM ts); date_part('year', d); date_part('hour', d); date_trunc('year', ts);
        date_trunc('MONTH', ts); date_trunc('day', ts); date_trunc('hour', ts); 7::bigint; 2.50; 'a';
        date_trunc('quarter', ts); date_trunc('week', ts); date_trunc('minute', ts); extract(dow FROM d);
        extract(isodow FROM ts); extract(doy FROM d); date_part('week', d); to_char(ts, 'YYYY-MM');
        to_char(ts, 'YYYY-MM-DD'); trunc(price)""",
    ),
    (
        ["pg", *MYSQL],
        "tz::date; tz::timestamp; ts::timestamptz; extract(hour FROM tz); date_trunc('month', d)",
    ),
    (
        MYSQL,
        """u4::text; replace(bin, 'a', s); replace('aA', s, 'x');
        u1 - 300; u4 - 5000000000; u8 - 1; u8 * u8; y - 3000::bigint;
        price::bigint; trunc(extract(month FROM d))::int; d - due; latin || mb3; wide::numeric""",
    ),
    (["my"], "mask % 7; label || 'x' IS NULL; length(labels)"),
    (
        POSTGRES,
        """k + j; k * 3; -k; +k; @ k; ~ i8; i4 & 6; i4 | k; i4 # k; k << 2; i8 >> j; gcd(k, 6); lcm(k, 6);
        free / 3; free % 0.3; free * price; @ free; sign(free); div(price, 0.3); mod(price, 0.3); scale(free);
        min_scale(free); trim_scale(free); round(free, -1); trunc(free); ceiling(free); sqrt(abs(free));
        width_bucket(k::numeric, 0, 10, 3); f8 + f4; f8 - 1; q * 3; q / 3; -f4; |/ abs(f8); sign(q); ceil(f8);
        floor(f8); round(f8); trunc(f8); sqrt(abs(f8)); degrees(q); radians(q); k::smallint; i8::float8;
        free::float8; f8::numeric; f8::real; price::numeric(12,1); k::boolean; free::text; b::text; u::text;
        s::char(2); s::varchar(1); c::varchar; ts::time; ts::timestamp(0); clock::interval; k::text::int;
        greatest(s, plain); least(price, free); greatest(price, price); CASE WHEN b THEN free ELSE 0 END;
        CASE WHEN k <> 0 THEN 10 / k END; plain || blind; s ^@ 'a'; bit_length(s); octet_length(c); ascii(s);
        md5(s); md5(raw); btrim(s, 'ab'); starts_with(blind, 'a'); translate(s, 'ab', 'x'); strpos(blind, s);
        split_part(plain, 'a', 2); substr(s, k); left(s, k); right(s, -1); lpad(s, 4); rpad(s, 3, 'xy');
        overlay(s PLACING 'x' FROM 2); chr(k + 100); to_hex(i8); upper(s); lower(blind); upper(s COLLATE "C");
        initcap(plain COLLATE "C"); s ILIKE 'A%'; c NOT ILIKE '%B %'; s COLLATE "C" ILIKE 'e%';
        s ~ '^(a|[A-Z]+).?$'; c !~ 'b *$'; s SIMILAR TO '(a|B)%';
        d + k; d - 1; d + interval '1 month'; ts - interval '36 hours';
        CASE WHEN isfinite(ts) THEN ts - '2024-02-29' END; clock - clock; span + span; extract(dow FROM d);
        extract(epoch FROM ts); extract(week FROM d); extract(second FROM clock); extract(epoch FROM span);
        date_trunc('week', ts); isfinite(d); make_date(2024, 2, j::int + 8 - j / 24 * 24); num_nulls(k, s);
        s || k; price || s; concat(s, plain); concat_ws('-', s, blind);
        to_char(ts, 'YYYY-MM-DD HH24:MI:SS Q IW')""",
    ),
    (
        ["pg"],
        """upper(label); tz + interval '1 day'; extract(epoch FROM tz); to_char(d, 'YYYY/MM'); s || 'é\\';
        s || '٣' ~ '\\d+'""",
    ),
)


@pytest.mark.parametrize(("catalog", "expressions"), VALUES)
def test_value(world, catalog, expressions):
    check_sent(world, catalog, "SELECT id, {part} AS value FROM {t} WHERE id <= 300", expressions)


MANY_INTEGERS = ", ".join(map(str, range(-5, 1200)))
MANY_WORDS = ", ".join(f"'{word}'" for word in ["a", "ab ", "NULL", '"', "it''s", "{,}", *range(1100)])
MANY_DATES = ", ".join(f"'2024-03-{day:02}'" for day in range(1, 31))
CONDITIONS = cases(
    (
        ALL,
        f"""s = plain; s < plain; s IS NOT DISTINCT FROM plain; k = j; i8 IN ({MANY_INTEGERS}, 5000000000);
        s IN ({MANY_WORDS}, NULL); s NOT IN ({MANY_WORDS}); substr(s, 1, 1) IN ('a', 'Z');
        CASE WHEN s = 'a' THEN 'x' ELSE 'X' END = 'x'; NOT (s LIKE 'a%' OR length(s) > 1)""",
    ),
    (
        SERVERS,
        f"""k < i8; price > k; f4 = f8; d < ts; c::text = s; c IN ({MANY_WORDS}); d IN ({MANY_DATES}); b;
        NOT b; j IN ({MANY_INTEGERS}, 40000); j NOT IN ({MANY_INTEGERS}); price * (1 - price) < -5;
        i8 % 2 = 1; extract(year FROM d) = 2024; coalesce(b, true); (k > 1) = b; j + 1 > k""",
    ),
    (["pg", *MYSQL], "d > timestamptz '2024-02-28 23:00-02'; ts < tz; tz::date = d"),
    (
        MYSQL,
        "s = bin; latin = mb3; bin < latin; d = due; u8 > i8; y > u1; date_trunc('month', ts) = '2024-02-01'",
    ),
    (POSTGRES, "s = blind; lower(s) = plain; price / 3 > 1; s ILIKE '%A%'; s ~ 'a.'; free IN (1.1, 'NaN')"),
)


@pytest.mark.parametrize(("catalog", "conditions"), CONDITIONS)
def test_condition(world, catalog, conditions):
    check_sent(world, catalog, "SELECT id FROM {t} WHERE {part}", conditions)


AGGREGATES = cases(
    (
        ALL,
        """count(*); count(d); count(DISTINCT s); count(DISTINCT k); min(s); max(plain); sum(length(s));
        count(*) FILTER (WHERE s = 'a'); max(s) FILTER (WHERE k = 1);
        sum(CASE WHEN s < 'a' THEN 1 ELSE 0 END)""",
    ),
    (
        SERVERS,
        """sum(i4); sum(i8); sum(price); sum(DISTINCT k); sum(price * (1 - price) * (1 + price)); min(i8);
        max(price); min(d); max(ts); max(tz); min(f4); max(f8); count(DISTINCT d); count(DISTINCT c);
        bool_and(b); bool_or(b); every(k > -5); sum(i8) FILTER (WHERE d > '2000-01-01')""",
    ),
    (MYSQL, "sum(u8); sum(wide); max(y); min(latin); count(DISTINCT bin); count(due)"),
    (
        POSTGRES,
        """avg(i8); avg(price); sum(q); avg(span); sum(k * j); min(c); max(blind); min(span); bit_and(i4);
        bit_or(i8); var_pop(k); var_samp(price); variance(i4); stddev(k); stddev_pop(k); stddev_samp(k);
        regr_count(q, k); regr_avgx(q, k); regr_avgy(q, k); string_agg(s, ',' ORDER BY s DESC, id);
        string_agg(DISTINCT s, ',' ORDER BY s); mode() WITHIN GROUP (ORDER BY s);
        percentile_disc(0.3) WITHIN GROUP (ORDER BY blind); percentile_cont(0.5) WITHIN GROUP (ORDER BY k);
        round(corr(k, id)::numeric, 6); round(covar_pop(k, id)::numeric, 6);
        round(covar_samp(k, id)::numeric, 6);
        round((regr_slope(k, id) + regr_intercept(k, id) + regr_r2(k, id))::numeric, 6);
        round((regr_sxx(k, id) + regr_sxy(k, id) + regr_syy(k, id))::numeric, 3)""",
    ),
)


@pytest.mark.parametrize(("catalog", "calls"), AGGREGATES)
def test_aggregate(world, catalog, calls):
    check_sent(world, catalog, "SELECT j, {part} AS value FROM {t} GROUP BY j", calls)


WINDOW_CALLS = cases(
    (
        ALL,
        "row_number(); rank(); dense_rank(); ntile(7); count(d); min(s); lag(s); lead(s, 2); first_value(s)",
    ),
    (ALL, "last_value(s); nth_value(s, 3); count(*) FILTER (WHERE s > 'a')"),
    (SERVERS, "sum(price); sum(i8); max(d); lag(d); lead(price); lag(b); first_value(f4)"),
    (POSTGRES, "percent_rank(); cume_dist(); avg(k); lag(s, k, 'none'); bool_or(b)"),
)


@pytest.mark.parametrize(("catalog", "calls"), WINDOW_CALLS)
def test_window_call(world, catalog, calls):
    check_sent(world, catalog, "SELECT id, {part} OVER (PARTITION BY j ORDER BY id) AS value FROM {t}", calls)


@pytest.mark.parametrize("catalog", SERVERS)
@pytest.mark.parametrize(
    ("condition", "sqlstate"),
    [
        ("k + 1 > j", None),
        ("k * j < 3", None),
        ("d - 30 > '2024-01-01'", None),
        ("i4 + 1 > 5", "22003"),
        ("i4 * 2 = 4", "22003"),
        ("-i8 = 1", "22003"),
        ("10 / k = 5", "22012"),
        ("(10 / k = 5 AND id = 0) OR id = 1", "22012"),
    ],
)
def test_a_condition_that_can_fail_is_guarded_and_rechecked(world, catalog, condition, sqlstate):
    plan, answer = check(world, catalog, f"SELECT id FROM {{t}} WHERE {condition}")
    assert answer.sqlstate == sqlstate
    assert "CASE WHEN" in plan
    assert not is_whole(plan)


@pytest.mark.parametrize("catalog", SERVERS)
@pytest.mark.parametrize(
    ("value", "sqlstate"),
    [("i4 + 1", "22003"), ("sum(i8 * 2)", "22003"), ("price / k", "22012"), ("s::int", "22P02")],
)
def test_only_postgres_is_trusted_to_fail(world, catalog, value, sqlstate):
    plan, answer = check(world, catalog, f"SELECT {value} AS value FROM {{t}}")
    assert answer.sqlstate == sqlstate
    assert catalog in POSTGRES or not is_whole(plan)


LOCAL_VALUES = cases(
    (
        MYSQL,
        """price / 3; CASE WHEN b THEN price ELSE 0 END; wide * wide; upper(s); substr(s, 0, 2); left(s, -1);
        round(price, 4); greatest(k, j); f8 + 1; c LIKE 'a_%'; d + 1; max(c); max(NULL::date);
        coalesce(f4, '-0'); sum(q); plain || plain || plain || plain || plain; strpos('a', s);
        starts_with('a', s)""",
    ),
    (
        POSTGRES,
        """s ~ '\\w'; s ~ '(?i)a'; s ~ '[[:alpha:]]'; s ~ 'a{2}'; s ~ 'é'; initcap(s); d::text; f8::text;
        upper(s COLLATE "en-US-x-icu"); sin(k); s LIKE plain || '%'""",
    ),
    (["lite"], "k + 1; sum(k); upper(s); price * 3"),
)


@pytest.mark.parametrize(("catalog", "expressions"), LOCAL_VALUES)
def test_what_a_source_computes_otherwise_stays_local(world, catalog, expressions):
    for expression in expressions:
        plan, answer = check(world, catalog, f"SELECT {expression} AS value FROM {{t}}")
        assert answer.rows, answer.message
        assert not is_whole(plan), plan


@pytest.mark.parametrize("catalog", ["pg", "my"])
def test_another_time_zone_keeps_its_work_local(world, catalog):
    with world.headgate.transaction(force_rollback=True), world.oracle.transaction(force_rollback=True):
        for session in (world.headgate, world.oracle):
            session.execute("SET LOCAL TimeZone = 'America/New_York'")
        for query in ("SELECT tz::date FROM {t}", "SELECT id FROM {t} WHERE d < tz"):
            assert not is_whole(check(world, catalog, query)[0])


@pytest.mark.parametrize(("catalog", "column"), [("pg", "s"), ("my", "s"), ("my", "d"), ("my_odbc", "latin")])
def test_a_join_compares_the_bare_columns_so_that_an_index_serves(world, catalog, column):
    query = f"SELECT count(*) FROM {{t}} a JOIN {{t}} b ON a.{column} = b.{column} WHERE a.id < 9"
    plan, _ = check(world, catalog, query)
    assert re.search(rf"t\d\.\W{column}\W = t\d\.\W{column}\W(?! COLLATE)", plan)


def test_postgres_gets_a_long_list_as_an_array_of_the_column_type(world):
    plan, _ = check(world, "pg", f"SELECT id FROM {{t}} WHERE j IN ({MANY_INTEGERS})")
    assert re.search(r"= ANY \('\{-5,.*,1199\}'::int2\[\]\)", plan)


def test_jsonb_and_every_letter(module_headgate, postgres_database):
    postgres_database.execute(
        """CREATE TABLE documents AS SELECT v::jsonb FROM unnest(ARRAY[NULL, 'null', '1.50', '"a"',
            '[1, "a"]', '{"a": {"b": 2}}', '{"a": "é", "n": 1}']) v;
        CREATE TABLE letters AS SELECT n, chr(n) v FROM generate_series(1, 70000) n
            WHERE n NOT BETWEEN 55296 AND 57343"""
    )
    module_headgate.attach("extra", postgres_database)
    of_documents = "v -> 'a', v ->> 1, v ? 'a', v @> '1.5', v <@ '[1, 2, \"a\"]', v::text, (v -> 'n')::int"
    of_documents += ", jsonb_typeof(v), jsonb_exists(v, 'n'), jsonb_extract_path_text(v, 'a', 'b'), v = '1.5'"
    with module_headgate.connect() as connection:
        connection.execute("SET pushdown_costing = off")
        for query in (
            f"SELECT {of_documents} FROM {{}}documents",
            "SELECT n, upper(v), lower(v) FROM {}letters WHERE upper(v) <> lower(v) ORDER BY n",
        ):
            ours = query.format("extra.public.")
            with postgres_database.connect() as oracle:
                expected = ask(oracle, query.format("")).rows
            connection.execute("SET pushdown = on")
            assert is_whole("\n".join(row[0] for row in ask(connection, f"EXPLAIN {ours}").rows))
            assert ask(connection, ours).rows == expected
            connection.execute("SET pushdown = off")
            assert ask(connection, ours).rows == expected


def test_a_difference_of_timestamps_never_wraps_around(module_headgate, postgres_database):
    postgres_database.execute(
        "CREATE TABLE t AS SELECT timestamp '294000-01-01' a, timestamp '4000-01-01 BC' b"
    )
    module_headgate.attach("distant", postgres_database)
    with module_headgate.connect() as connection:
        for setting in ("pushdown_costing = off", "pushdown = off"):
            connection.execute(f"SET {setting}")
            for difference in ("a - b", "b - a"):
                assert ask(connection, f"SELECT max({difference}) FROM distant.public.t").sqlstate == "22008"


def test_a_database_in_another_encoding_computes_no_text(module_headgate, postgres):
    database = postgres.create_database()
    name = f"{database.dbname}_latin"
    database.execute(f"CREATE DATABASE {name} ENCODING 'WIN1252' LOCALE 'C' TEMPLATE template0")
    latin = replace(database, dbname=name)
    latin.execute("CREATE TABLE t AS SELECT * FROM (VALUES (1, '€'), (2, 'é'), (3, 'a')) t (n, v)")
    module_headgate.attach("latin", latin)
    with module_headgate.connect() as connection:
        connection.execute("SET pushdown_costing = off")
        query = "SELECT max(v), min(CASE WHEN n = 1 THEN '😀' END), sum(octet_length(v)) FROM latin.public.t"
        assert connection.execute(query).fetchall() == [("€", "😀", 6)]


def test_a_stored_zero_keeps_its_sign_and_equals_the_other(module_headgate, mariadb_database):
    """MySQL stores a negative zero, and MariaDB does not."""
    mariadb_database.execute("CREATE TABLE t (n INT, f DOUBLE); INSERT INTO t VALUES (1, -0e0), (2, 0)")
    [(stored,)] = mariadb_database.query("SELECT CAST(f AS CHAR) FROM t WHERE n = 1")
    module_headgate.attach("zeros", mariadb_database)
    table = f"zeros.{mariadb_database.dbname}.t"
    with module_headgate.connect() as connection:
        connection.execute("SET pushdown_costing = off")
        assert ask(connection, f"SELECT min(f) FROM {table} WHERE n = 1").rows == ((stored,),)
        assert ask(connection, f"SELECT count(*) FROM {table} GROUP BY f").rows == (("2",),)


def test_an_error_reads_the_same_wherever_it_is_raised(headgate, postgres_database):
    postgres_database.execute("CREATE TABLE t AS SELECT 0 AS n")
    headgate.attach("pg", postgres_database)

    def message(server, sql):
        with pytest.raises(psycopg.errors.DivisionByZero) as raised:
            server.execute(sql)
        return raised.value.diag.message_primary

    expected = message(postgres_database, "SELECT 1 / n FROM t")
    for setting in ("pushdown", "pushdown_costing"):
        assert message(headgate, f"SET {setting} = off; SELECT 1 / n FROM pg.public.t") == expected
