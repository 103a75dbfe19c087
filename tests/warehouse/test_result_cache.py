"""What the result cache serves, what makes it miss, and what it never keeps."""

import datetime
import os
import shutil
import sys
import time

import psycopg
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from clients.raw_client import SYNC, RawClient, bind, execute, parse, query
from harness.headgate import HeadgateServer
from harness.process import wait_until
from harness.web import WebServer
from warehouse.recalling import CACHE_FLAG, Watch, figures, settle, write_parquet


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with HeadgateServer(tmp_path_factory.mktemp("server"), CACHE_FLAG) as server:
        server.execute(
            "CREATE TABLE numbers AS SELECT n, 'number ' || n AS name FROM generate_series(1, 5000) n",
            "CREATE USER ann PASSWORD 'password-of-ann'",
            "GRANT USE CATALOG, USE SCHEMA ON CATALOG main TO ann",
        )
        yield server


@pytest.fixture(scope="module")
def watch(server):
    with server.connect() as session:
        yield Watch(session)


@pytest.fixture(scope="module")
def module_session(server):
    with server.connect() as session:
        session.prepare_threshold = None
        yield session


@pytest.fixture
def session(module_session):
    yield module_session
    module_session.rollback()
    module_session.execute("DISCARD ALL")
    module_session.execute("CLEAR CACHE")


@pytest.fixture
def ann(server):
    with server.connect(user="ann", password="password-of-ann") as session:
        yield session


COUNT = "SELECT count(*) FROM numbers"


def test_it_is_on_unless_it_is_turned_off(headgate_sql, tmp_path):
    sql = "SELECT count(*) FROM generate_series(1, 7)"
    hits = f"{sql}; SELECT hits FROM system.query.result_cache"
    assert headgate_sql("--csv", f"{sql}; {hits}").stdout.split()[-1] == "1"
    assert headgate_sql("--csv", hits).stdout.split()[-1] == "1"
    assert headgate_sql("--csv", f"SET use_cached_result = false; {hits}").stdout.split()[-1] == "0"
    assert headgate_sql("--csv", "--result-cache=0", f"{sql}; {hits}").stdout.split()[-1] == "0"
    assert not list((tmp_path / "data" / "results").iterdir())


def test_one_result_serves_text_and_binary(session, watch):
    sql = "SELECT n / 3.0, ARRAY[n, NULL], date '2020-01-01' + n, nullif(n, 2) FROM numbers WHERE n = %s"
    rows, _ = watch.run(session, sql, [2])
    assert rows[0][1:] == ([2, None], datetime.date(2020, 1, 3), None)
    assert watch.run(session, sql, [2], binary=True) == (rows, True)


def test_parameters_and_their_types_count(session, watch):
    sql = "SELECT %s::text || count(*) FROM numbers"
    for value, text in [(1, "15000"), (1.0, "15000"), ("1", "15000"), (None, None), (0.0, "05000")]:
        watch.expect(session, sql, [(text,)], [value])
    watch.expect(session, sql, [("-05000",)], [-0.0])
    session.execute("PREPARE scaled (numeric) AS SELECT min(n * $1)::text FROM numbers")
    for value in ("1.0", "1.00"):
        watch.expect(session, f"EXECUTE scaled ({value})", [(value,)])


@pytest.mark.parametrize("limit", [1, 1700, 2048, 5000, 6000])
def test_a_hit_is_fetched_in_parts_as_a_run_is(server, session, watch, limit):
    sql = "SELECT * FROM numbers ORDER BY n DESC"
    messages = [parse(sql), bind(), *[execute(limit=limit)] * 4, SYNC]
    with RawClient(server).log_in() as client:
        client.exchange(query("SET use_cached_result = off"))
        expected = client.exchange(*messages)
        client.exchange(query("RESET use_cached_result"), query(sql))
        hits = figures(session).hits
        assert client.exchange(*messages) == expected
        assert figures(session).hits == hits + 1


def test_cursors_scroll_and_are_held_over_a_hit(session):
    hits = figures(session).hits
    for is_fetched_first in (True, True, False):
        session.execute("BEGIN; DECLARE c SCROLL CURSOR WITH HOLD FOR SELECT n FROM numbers ORDER BY n")
        if is_fetched_first:
            assert session.execute("FETCH ABSOLUTE 3000 FROM c").fetchall() == [(3000,)]
        session.execute("COMMIT")
        assert session.execute("FETCH LAST FROM c").fetchall() == [(5000,)]
        assert session.execute("FETCH BACKWARD 2 FROM c").fetchall() == [(4999,), (4998,)]
        session.execute("CLOSE c")
    assert figures(session).hits == hits + 2


def test_a_hit_waits_for_a_slow_client_and_can_be_cancelled(server, session, watch):
    # The zeros are padding, so the result is far smaller in the cache than on the wire.
    sql = "SELECT n * 1e4000::numeric FROM numbers"
    session.execute(sql)
    with RawClient(server).log_in() as client:
        hits = figures(session).hits
        assert len(client.exchange(query(sql))) == 5000 + 3
        client.send(query(sql))
        wait_until(client.has_input, "the first rows")
        client.cancel()
        assert client.receive_through()[-2][:3] == ("E", "ERROR", "57014")
        assert figures(session).hits == hits + 2


def test_serves_the_rest_api(server, session):
    request = {
        "warehouse_id": "default",
        "wait_timeout": "50s",
        "statement": "SELECT name FROM numbers WHERE n = :n",
        "parameters": [{"name": "n", "value": "7", "type": "INT"}],
    }
    hits = figures(session).hits
    for _ in range(2):
        answer = server.request("POST", "/api/2.0/sql/statements", json=request).json()
        assert answer["result"]["data_array"] == [["number 7"]]
    assert figures(session).hits == hits + 1


def test_a_run_that_does_not_end_well_leaves_nothing(server, session):
    with pytest.raises(psycopg.errors.DivisionByZero):
        session.execute("SELECT 1 / (100000 - n) FROM generate_series(1, 100000) n")
    with RawClient(server).log_in() as client:
        client.exchange(parse("SELECT * FROM generate_series(1, 1000000)"), bind(), execute(limit=5), SYNC)
    session.execute("SET statement_timeout = 20")
    with pytest.raises(psycopg.errors.QueryCanceled):
        session.execute("SELECT count(*) FROM generate_series(1, 1000000000000)")
    session.execute("RESET statement_timeout")
    assert figures(session).memory_results == 0


def test_a_large_result_is_not_kept(session):
    assert session.execute("SELECT repeat(name, 400) FROM numbers").rowcount == 5000
    assert figures(session).memory_results == 0


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT max(random()) FROM numbers",
        "SELECT count(*) FROM numbers WHERE false AND random() < 2",
        "SELECT count(*), now() FROM numbers",
        "SELECT count(*) FROM numbers WHERE current_date > '2000-01-01'",
        "SELECT max('today'::date + n) FROM numbers",
        "SELECT max(CASE WHEN n = 4000 THEN 'yesterday' ELSE '2000-01-01' END::date) FROM numbers",
        "SELECT max(age(timestamp '2000-01-01' + n * interval '1 day')) FROM numbers",
        "SELECT max((n % 24 || ':00')::timetz) FROM numbers",
        "SELECT n FROM numbers LIMIT extract(month FROM now())::int",
        "SELECT count(*), pg_backend_pid() FROM numbers",
        "SELECT count(*), current_setting('application_name') FROM numbers",
        "SELECT count(*), session_user FROM numbers",
        "SELECT count(*), has_table_privilege('numbers', 'SELECT') FROM numbers",
        "SELECT count(*), 'numbers'::regclass FROM numbers",
        "SELECT count(*) FROM numbers TABLESAMPLE BERNOULLI (50)",
        "SELECT count(*) FROM numbers, pg_class",
        "SELECT count(*) FROM numbers, system.access.audit",
        "SELECT count(*) FROM numbers WHERE n IN (SELECT 1 FROM information_schema.tables)",
        "SELECT count(*) FROM numbers, passing",
        "SELECT count(*) FROM dated",
        "SELECT max(draw(n)) FROM numbers",
        "EXPLAIN ANALYZE SELECT count(*) FROM numbers",
        "SELECT 1",
    ],
)
def test_never_keeps(session, sql):
    session.execute(
        "BEGIN; CREATE TEMP TABLE passing AS SELECT 1;"
        "CREATE VIEW dated AS SELECT * FROM numbers WHERE now() > '2000-01-01';"
        "CREATE FUNCTION draw(n int) RETURNS float8 IMMUTABLE RETURN n * random()"
    )
    for _ in range(3):
        session.execute(sql)
    assert figures(session).memory_results == 0
    session.execute(COUNT)
    assert figures(session).memory_results == 1


def test_a_policy_that_reads_the_clock_or_a_setting_is_not_kept(session):
    session.execute(
        "CREATE TABLE tenants AS SELECT * FROM (VALUES ('a', 1), ('b', 2)) v (tenant, n);"
        "CREATE FUNCTION of_tenant(t text) RETURNS boolean RETURN t = current_setting('app.tenant');"
        "CREATE FUNCTION recently(n int) RETURNS int RETURN CASE WHEN now() > '2000-01-01' THEN n END"
    )
    session.execute("ALTER TABLE tenants SET ROW FILTER of_tenant ON (tenant)")
    for tenant, n in [("a", 1), ("b", 2)]:
        session.execute(f"SET app.tenant = {tenant}")
        assert session.execute("SELECT n FROM tenants").fetchall() == [(n,)]
    session.execute("ALTER TABLE tenants DROP ROW FILTER; ALTER TABLE tenants ALTER n SET MASK recently")
    assert session.execute("SELECT sum(n) FROM tenants").fetchall() == [(3,)]
    assert figures(session).memory_results == 0


def test_a_warning_is_given_each_time(session):
    warnings = []
    session.add_notice_handler(warnings.append)
    for _ in range(2):
        session.execute("SELECT pg_advisory_unlock(n) FROM numbers WHERE n = 1")
    session.remove_notice_handler(warnings.append)
    assert len(warnings) == 2


@pytest.mark.parametrize(
    ("expression", "setting", "before", "after"),
    [
        (
            "to_timestamp(n)::text",
            "TimeZone = 'Asia/Tokyo'",
            "1970-01-01 00:00:01+00",
            "1970-01-01 09:00:01+09",
        ),
        ("(date '2020-01-01' + n)::text", "DateStyle = German", "2020-01-02", "02.01.2020"),
        ("to_char((n || '/2/2020')::date, 'MM')", "DateStyle = DMY", "01", "02"),
        ("(n * interval '1 day')::text", "IntervalStyle = iso_8601", "1 day", "P1D"),
        ("(n / 3::float8)::text", "extra_float_digits = -12", "0.3333333333333333", "0.333"),
        ("n::text::bytea::text", "bytea_output = escape", "\\x31", "1"),
        ("current_schema::text", "search_path = pg_catalog, public", "public", "pg_catalog"),
    ],
)
def test_settings_count(session, watch, expression, setting, before, after):
    sql = f"SELECT {expression} FROM numbers WHERE n = 1"
    watch.expect(session, sql, [(before,)])
    session.execute(f"SET {setting}")
    watch.expect(session, sql, [(after,)])


# Each gives another answer than the one before it, from a plan that differs in one detail.
LOOKALIKES = [
    ("SELECT count(*) FROM few WHERE n = ANY ('{2}')", 1),
    ("SELECT count(*) FROM few WHERE n >= ANY ('{2}')", 2),
    ("SELECT count(*) FROM few WHERE t LIKE ANY ('{É}')", 1),
    ("SELECT count(*) FROM few WHERE t ILIKE ANY ('{É}')", 2),
    ("SELECT count(*) FROM few WHERE lower(t COLLATE \"C\") = 'é'", 1),
    ("SELECT count(*) FROM few WHERE lower(t) = 'é'", 2),
    ("SELECT count(n / 2) FROM few", 3),
    ("SELECT count(DISTINCT n / 2) FROM few", 2),
    ("SELECT (array_agg(n ORDER BY n))[1]::int8 FROM few", 1),
    ("SELECT (array_agg(n ORDER BY n DESC))[1]::int8 FROM few", 3),
    ("SELECT n::int8 FROM few ORDER BY 1 LIMIT 1", 1),
    ("SELECT n::int8 FROM few ORDER BY 1 DESC LIMIT 1", 3),
    ("SELECT count(*) FROM (SELECT FROM few LIMIT 1) s", 1),
    ("SELECT count(*) FROM (SELECT FROM few OFFSET 1) s", 2),
    ("SELECT count(*) FROM few a JOIN few b ON a.n = b.n + 1", 2),
    ("SELECT count(*) FROM few a LEFT JOIN few b ON a.n = b.n + 1", 3),
    ("SELECT max(c) FROM (SELECT count(*) OVER (ORDER BY n / 9 ROWS CURRENT ROW) c FROM few) s", 1),
    ("SELECT max(c) FROM (SELECT count(*) OVER (ORDER BY n / 9 RANGE CURRENT ROW) c FROM few) s", 3),
    ("SELECT count(*) FROM (SELECT FROM few GROUP BY GROUPING SETS (n / 2, t)) s", 5),
    ("SELECT count(*) FROM (SELECT FROM few GROUP BY GROUPING SETS ((n / 2, t), t)) s", 6),
    ("SELECT count(*) FROM few WHERE to_jsonb((SELECT r FROM (SELECT n AS a) r)) ? 'a'", 3),
    ("SELECT count(*) FROM few WHERE to_jsonb((SELECT r FROM (SELECT n AS b) r)) ? 'a'", 0),
]


def test_a_view_that_changes_in_one_detail_is_run_anew(session, watch):
    session.execute("CREATE TABLE few AS SELECT * FROM (VALUES (1, 'é'), (2, 'É'), (3, 'x')) v (n, t)")
    for definition, answer in LOOKALIKES:
        session.execute(f"CREATE OR REPLACE VIEW alike (answer) AS {definition}")
        watch.expect(session, "TABLE alike", [(answer,)])


def test_unrelated_changes_leave_a_result_alone(session, watch):
    watch.expect(session, COUNT, [(5000,)])
    session.execute(
        "CREATE TABLE other AS SELECT 1 AS n; CREATE ROLE others; GRANT SELECT ON other TO others"
    )
    session.execute("INSERT INTO other VALUES (2); SET application_name = other; CREATE VIEW two AS SELECT 2")
    assert watch.run(session, COUNT) == ([(5000,)], True)


def test_a_transaction_sees_its_own_changes_and_its_own_time(server, session, watch):
    session.execute("CREATE TABLE ledger AS SELECT 1 AS n")
    sql = "SELECT sum(n) FROM ledger"
    watch.expect(session, sql, [(1,)])
    for added in (10, 20):
        session.execute(f"BEGIN; INSERT INTO ledger VALUES ({added})")
        assert [watch.run(session, sql) for _ in range(2)] == [([(1 + added,)], False)] * 2
        session.execute("ROLLBACK")
    session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    assert watch.run(session, sql) == ([(1,)], True)
    watch.session.execute("INSERT INTO ledger VALUES (30)")
    watch.expect(watch.session, sql, [(31,)])
    assert watch.run(session, sql) == ([(1,)], True)


def test_a_serializable_transaction_still_conflicts(session, watch):
    session.execute("CREATE TABLE read_one AS SELECT 1 AS n; CREATE TABLE written_one (n int)")
    watch.expect(session, "TABLE read_one", [(1,)])
    session.execute("BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE read_one; INSERT INTO written_one VALUES (1)")
    watch.session.execute("UPDATE read_one SET n = 2")
    with pytest.raises(psycopg.errors.SerializationFailure):
        session.execute("COMMIT")


def test_files_and_options_count(session, watch, tmp_path):
    first, second = tmp_path / "a.csv", tmp_path / "b.csv"
    sql = f"SELECT * FROM read_files('{tmp_path}/*.csv', header => true) ORDER BY 1"
    first.write_text("n\n1\n")
    settle(first)
    watch.expect(session, sql, [(1,)])
    times = first.stat()
    first.write_text("n\n2\n")
    os.utime(first, ns=(times.st_atime_ns, times.st_mtime_ns))
    settle(first)
    watch.expect(session, sql, [(2,)])
    second.write_text("n\n3\n")
    settle(second)
    watch.expect(session, sql, [(2,), (3,)])
    for null, rows in [(2, [(3,), (None,)]), (3, [(2,), (None,)])]:
        files = f"read_files('{tmp_path}/*.csv', header => true, nullValue => '{null}')"
        session.execute(f"CREATE OR REPLACE VIEW lines AS SELECT * FROM {files}")
        watch.expect(session, "SELECT * FROM lines ORDER BY 1", rows)


def test_a_file_that_is_rewritten_at_once_is_read_anew(session, tmp_path):
    path = tmp_path / "busy.parquet"
    for n in range(60):
        write_parquet(path, n=[n])
        assert session.execute(f"SELECT n + 0 FROM read_files('{path}')").fetchall() == [(n,)]


def test_a_file_whose_times_may_yet_hide_a_write_is_not_relied_on(session, tmp_path):
    path = tmp_path / "fresh.parquet"

    def is_read_in_time():
        session.execute("CLEAR CACHE")
        write_parquet(path, n=[1])
        session.execute(f"SELECT * FROM read_files('{path}')")
        return time.time() - path.stat().st_ctime < 0.02

    wait_until(is_read_in_time, "a read that follows its write closely")
    assert figures(session).memory_results == 0


def test_a_null_keeps_nothing_of_the_value_that_it_hides(server, session, watch):
    first = 0x1122334455667700
    session.execute(f"SELECT {first} + n + CASE WHEN n <> 2 THEN 0 END FROM generate_series(1, 4) n")
    watch.await_saving(1)
    (content,) = (path.read_bytes() for path in (server.data / "results").iterdir())
    assert [(first + n).to_bytes(8, sys.byteorder) in content for n in (2, 3)] == [False, True]


def test_a_remote_file_goes_by_its_etag(session, watch):
    with WebServer() as web:
        for n in (1, 2):
            web.files["/n.csv"] = b"n\n%d\n" % n
            watch.expect(session, f"SELECT * FROM read_files('{web.url}/n.csv', header => true)", [(n,)])


def test_a_delta_log_that_is_written_afresh_is_read_anew(session, watch, tmp_path):
    """Both tables have one id, one version, and files of the same names and sizes."""
    table, commit = tmp_path / "table", tmp_path / "table" / "_delta_log" / f"{0:020}.json"
    write_deltalake(table, pa.table({"n": [1], "part": ["a"]}), partition_by="part")
    session.execute(f"CREATE TABLE afresh USING delta LOCATION '{table}'")
    settle(commit)
    watch.expect(session, "SELECT part FROM afresh", [("a",)])
    text = commit.read_text()
    shutil.rmtree(commit.parent)
    commit.parent.mkdir()
    commit.write_text(text.replace('"part":"a"', '"part":"b"'))
    settle(commit)
    watch.expect(session, "SELECT part FROM afresh", [("b",)])


def test_a_hit_takes_the_rights_of_a_run_and_is_recorded(session, watch, ann):
    sql = "SELECT max(n) FROM numbers"
    session.execute("GRANT SELECT ON numbers TO ann; CREATE WAREHOUSE small")
    session.execute("GRANT USAGE ON WAREHOUSE small TO ann")
    ann.execute("SET warehouse = small")
    watch.expect(session, sql, [(5000,)])
    watch.expect(ann, sql, [(5000,)])
    session.execute("REVOKE USAGE ON WAREHOUSE small FROM ann")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        ann.execute(sql)
    ann.execute("RESET warehouse")
    session.execute("REVOKE SELECT ON numbers FROM ann")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        ann.execute(sql)
    run, hit = session.execute(
        "SELECT from_result_cache, statement_id, cache_origin_statement_id, produced_rows "
        "FROM system.query.history WHERE executed_by = 'ann' AND statement_text = %s "
        "AND execution_status = 'FINISHED' ORDER BY start_time",
        [sql],
    ).fetchall()
    assert run == (False, run[1], run[1], 1)
    assert hit == (True, hit[1], run[1], 1)
    audited = session.execute(
        "SELECT count(*) FROM system.access.audit a WHERE a::text LIKE '%ann%' AND a::text LIKE '%numbers.n%'"
    )
    assert audited.fetchone() == (2,)


def test_a_warehouse_that_stops_gives_its_results_back_and_a_hit_does_not_start_it(session, watch):
    session.execute("CREATE WAREHOUSE napping")
    session.execute("SET warehouse = napping")
    watch.expect(session, COUNT, [(5000,)])
    session.execute("STOP WAREHOUSE napping")
    wait_until(lambda: figures(session).memory_results == 0, "its results to leave memory")
    watch.await_saving(1)
    assert watch.run(session, COUNT) == ([(5000,)], True)
    assert "STOPPED" in session.execute("SHOW WAREHOUSE napping").fetchone()


def test_ever_new_cheap_queries_stop_being_kept(session, watch):
    sql = "SELECT name FROM numbers WHERE n = %s"

    seconds = []

    def keeps_any(keys):
        before = figures(session).memory_results
        for key in keys:
            start = time.monotonic()
            assert session.execute(sql, [key]).fetchall() == [(f"number {key}",)]
            seconds.append(time.monotonic() - start)
        # A cheap query is one of under 10 ms, and one that is not makes up for eight that are.
        if sum(taken >= 0.01 for taken in seconds) > 400:
            pytest.skip("on a machine this busy, the queries are not cheap")
        return figures(session).memory_results > before

    assert not all(keeps_any(range(first, first + 100)) for first in range(1, 4901, 100))
    assert [watch.run(session, sql, [5000])[1] for _ in range(3)] == [False, False, True]


def test_a_past_that_another_program_has_vacuumed_is_gone(session, watch, tmp_path):
    write_deltalake(tmp_path, pa.table({"n": range(40), "part": range(40)}), partition_by="part")
    write_deltalake(tmp_path, pa.table({"n": [1], "part": [1]}), mode="overwrite")
    settle(*tmp_path.glob("_delta_log/*"))
    sql = f"SELECT sum(n + part) FROM read_files('{tmp_path}', format => 'delta', versionAsOf => 0)"
    watch.expect(session, sql, [(1560,)])
    DeltaTable(tmp_path).vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)
    with pytest.raises(psycopg.errors.UndefinedFile):
        session.execute(sql)
