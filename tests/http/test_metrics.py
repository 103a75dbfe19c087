"""/metrics, as Prometheus' own client parses it."""

import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness import ROOT
from harness.headgate import HeadgateServer
from harness.process import free_port, wait_until

ODD_NAME = 'é "a"\\n\n{b},=#'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with HeadgateServer(
        tmp_path_factory.mktemp("metrics"), "--result-cache", "16MB", "--memory", "1GB"
    ) as server:
        server.execute("CREATE TABLE numbers AS SELECT n FROM generate_series(1, 1000) AS n")
        yield server


def fetch_families(server, **options):
    response = server.request("GET", "/metrics", **options)
    assert (response.status_code, response.headers["Content-Type"]) == (
        200,
        "text/plain; version=0.0.4; charset=utf-8",
    )
    return list(text_string_to_metric_families(response.text))


class Scrape:
    def __init__(self, server, **options):
        self.samples = [sample for family in fetch_families(server, **options) for sample in family.samples]

    def all(self, name, **labels):
        return [it for it in self.samples if it.name == name and labels.items() <= it.labels.items()]

    def __call__(self, name, **labels):
        (sample,) = self.all(name, **labels)
        return sample.value


def test_a_warehouses_counters_agree_with_the_history(server):
    server.execute("CREATE WAREHOUSE counted")
    with server.connect(options="-c warehouse=counted") as connection:
        for bound in range(20):
            connection.execute(f"SELECT * FROM numbers WHERE n <= {bound}")
        with pytest.raises(psycopg.errors.DivisionByZero):
            connection.execute("SELECT 1 / (n - 7) FROM numbers")
        connection.execute("SET statement_timeout = 30")
        with pytest.raises(psycopg.errors.QueryCanceled):
            connection.execute("SELECT pg_sleep(60)")
    scrape = Scrape(server)
    history = server.query("""
        SELECT lower(execution_status), worker_seconds, data_processed_bytes, total_duration_ms
        FROM system.query.history
        WHERE compute.warehouse_id = (SELECT warehouse_id FROM system.compute.warehouses
                                      WHERE warehouse_name = 'counted')""")
    statuses, seconds, sizes, milliseconds = zip(*history, strict=True)
    counted = {"warehouse": "counted"}
    outcomes = {it.labels["outcome"]: it.value for it in scrape.all("headgate_statements_total", **counted)}
    assert Counter(outcomes) == Counter(statuses) and outcomes["finished"] == 20
    assert scrape("headgate_worker_seconds_total", **counted) == pytest.approx(float(sum(seconds)), abs=1e-9)
    assert scrape("headgate_data_processed_bytes_total", **counted) == sum(sizes) > 0
    assert scrape("headgate_produced_rows_total", **counted) == sum(range(20))

    # The history cuts each duration to whole milliseconds.
    total = scrape("headgate_statement_duration_seconds_sum", **counted)
    assert sum(milliseconds) <= total * 1000 <= sum(milliseconds) + len(history)
    for bucket in scrape.all("headgate_statement_duration_seconds_bucket", **counted):
        bound = float(bucket.labels["le"]) * 1000
        assert (
            sum(it + 1 <= bound for it in milliseconds)
            <= bucket.value
            <= sum(it <= bound for it in milliseconds)
        )
    assert scrape("headgate_statement_duration_seconds_count", **counted) == len(history)


def test_seats_the_queue_and_the_state_show_as_they_are(server):
    server.execute("CREATE WAREHOUSE busy")
    busy = {"warehouse": "busy"}

    def sleep(_):
        with (
            server.connect(options="-c warehouse=busy") as connection,
            pytest.raises(psycopg.errors.QueryCanceled),
        ):
            connection.execute("SELECT pg_sleep(100)")

    with ThreadPoolExecutor(12) as pool:
        sleepers = pool.map(sleep, range(12))
        try:
            wait_until(
                lambda: Scrape(server)("headgate_warehouse_queued_statements", **busy) == 2, "the queue"
            )
            scrape = Scrape(server)
        finally:
            server.execute("STOP WAREHOUSE busy")
        list(sleepers)
    assert scrape("headgate_warehouse_running_statements", **busy) == 10
    assert scrape("headgate_warehouse_clusters", **busy) == 1
    assert scrape("headgate_sessions", state="active") == 12
    assert [it.labels["state"] for it in scrape.all("headgate_warehouse_state", **busy) if it.value] == [
        "running"
    ]
    wait_until(lambda: Scrape(server)("headgate_warehouse_state", state="stopped", **busy), "the stop")
    scrape = Scrape(server)
    assert scrape("headgate_statement_queueing_seconds_count", **busy) == 12
    assert scrape("headgate_statement_queueing_seconds_bucket", le="0.0001", **busy) == 10


def test_limits_caches_and_the_process(server):
    before = Scrape(server)
    server.execute(*["SELECT max(n) FROM numbers"] * 3, "ALTER SYSTEM SET weekly_data_processed_limit = 1")
    with pytest.raises(psycopg.errors.ConfigurationLimitExceeded):
        server.execute("SELECT min(n) FROM numbers")
    with server.connect(autocommit=False) as connection:
        connection.execute("SELECT 1")
        scrape = Scrape(server)
    server.execute("ALTER SYSTEM RESET ALL")

    assert [(it.labels, it.value) for it in scrape.all("headgate_data_limit_bytes")] == [
        ({"period": "weekly"}, 1)
    ]
    assert scrape("headgate_data_limit_refused_statements_total") == 1
    assert scrape("headgate_data_limit_used_bytes", period="daily") > before(
        "headgate_data_limit_used_bytes", period="daily"
    )
    assert scrape("headgate_result_cache_hits_total") - before("headgate_result_cache_hits_total") == 2
    assert (
        0
        < scrape("headgate_cache_used_bytes", cache="result")
        <= scrape("headgate_cache_limit_bytes", cache="result")
    )
    assert scrape("headgate_memory_limit_bytes") == 2**30
    assert scrape("headgate_sessions", state="idle_in_transaction") == 1
    assert scrape("headgate_journal_lost_records_total", table="system.query.history") == 0
    assert 0 < time.time() - scrape("process_start_time_seconds") < 3600
    resident = int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) * 1024
    assert resident / 2 < scrape("process_resident_memory_bytes") < resident * 2
    assert scrape.all("headgate_build_info")[0].labels["version"] in server.query("SHOW server_version")[0][0]


def test_pools_and_passed_statements(server, postgres_database):
    server.attach("app", postgres_database)
    server.execute(
        f"ALTER CATALOG app OPTIONS (database '{postgres_database.dbname}', passthrough 'true')",
        f"CREATE CONNECTION gone TYPE postgresql OPTIONS (host '127.0.0.1', port '{free_port()}', user 'u')",
        "CREATE FOREIGN CATALOG gone USING CONNECTION gone OPTIONS (database 'd')",
    )
    with pytest.raises(psycopg.OperationalError):
        server.execute("SELECT * FROM gone.public.t")
    pool = {"connection": "app_connection", "database": postgres_database.dbname}
    with server.connect(dbname="app") as connection:
        for _ in range(3):
            connection.execute("SELECT 1")
        scrape = Scrape(server)
    assert (
        scrape("headgate_passthrough_statements_total", **pool),
        scrape("headgate_pool_clients", **pool),
    ) == (3, 1)
    assert (scrape("headgate_pool_up", **pool), scrape("headgate_pool_up", connection="gone")) == (1, 0)


def test_requests_count_by_route_and_unknown_paths_make_no_series(server):
    for path in ("/healthz", "/healthz", "/one", "/two", "/three"):
        server.request("GET", path)
    scrape = Scrape(server)
    assert scrape("headgate_http_requests_total", method="GET", route="/healthz", status="2xx") == 2
    assert scrape("headgate_http_requests_total", route="", status="4xx") == 3


def test_it_takes_a_login_and_shows_what_the_user_may_monitor(server):
    server.execute(
        "CREATE USER eve PASSWORD 'password-of-eve'",
        "CREATE WAREHOUSE watched",
        "GRANT MONITOR ON WAREHOUSE watched TO eve",
    )
    assert server.request("GET", "/metrics", headers={}).status_code == 401
    samples = Scrape(server, auth=("eve", "password-of-eve")).samples
    assert {it.labels["warehouse"] for it in samples if "warehouse" in it.labels} == {"watched"}
    assert {it.name for it in samples if "warehouse" not in it.labels} == {
        "headgate_build_info",
        "headgate_omitted_objects",
    }


def test_names_stay_text_and_every_family_is_well_formed_and_documented(server):
    server.execute('CREATE WAREHOUSE "{}"'.format(ODD_NAME.replace('"', '""')))
    assert Scrape(server)("headgate_warehouse_clusters", warehouse=ODD_NAME) == 1
    families = fetch_families(server)
    series = [(it.name, *sorted(it.labels.items())) for family in families for it in family.samples]
    assert len(series) == len(set(series))
    assert all(family.type != "unknown" and family.documentation for family in families)
    documented = set(re.findall(r"`((?:headgate|process)_\w+)`", (ROOT / "docs" / "metrics.md").read_text()))
    assert {family.name + "_total" * (family.type == "counter") for family in families} == documented


def test_the_number_of_warehouses_is_bounded_and_running_ones_come_first(headgate):
    headgate.execute("".join(f"CREATE WAREHOUSE w{number:03};" for number in range(510)))
    headgate.execute("STOP WAREHOUSE w000", "START WAREHOUSE w509")
    text = headgate.request("GET", "/metrics").text
    assert text.count("\nheadgate_warehouse_clusters{") == 500
    assert '\nheadgate_omitted_objects{kind="warehouse"} 11\n' in text
    assert '\nheadgate_warehouse_clusters{warehouse="w509"} 1\n' in text


def test_clearing_the_caches_gives_the_plans_memory_back(server):
    server.execute("CLEAR CACHE")
    before = Scrape(server)("headgate_heap_used_bytes")
    if before == 0:
        pytest.skip("a sanitizer has replaced malloc")
    texts = [f"SELECT '{letter * 200_000}'" for letter in "abcdefghijklmnopqrst"]
    server.execute(*(text for text in texts for _ in range(2)))  # one is kept when it comes again
    grown = Scrape(server)("headgate_heap_used_bytes")
    assert grown - before > sum(map(len, texts))
    server.execute("CLEAR CACHE")
    assert grown - Scrape(server)("headgate_heap_used_bytes") > sum(map(len, texts))
