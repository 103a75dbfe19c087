"""Headgate under `ulimit -v` and `ulimit -d`, with no --memory. HEADGATE_SLOW_LIMITS=1 adds statements that
take seconds to fill the cap, and the deepest ones, which must fit in the smaller stacks."""

import os
import subprocess
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import pytest

from clients import raw_client as raw
from harness.headgate import BINARY, HeadgateServer
from harness.sanitizer import IS_SANITIZED

MEGABYTE = 1 << 20
CAP = int(os.environ.get("HEADGATE_CAP_MEGABYTES", 1024)) * MEGABYTE
NUMBERS = "generate_series(1, 3) AS n"
pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer maps terabytes")
slow = pytest.mark.skipif("HEADGATE_SLOW_LIMITS" not in os.environ, reason="needs HEADGATE_SLOW_LIMITS")


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    launcher = ("prlimit", f"--as={CAP}", "--cpu=300")
    with HeadgateServer(tmp_path_factory.mktemp("capped"), launcher=launcher) as server:
        yield server


def run_sql(limit, folder, *words):
    command = ["prlimit", limit, BINARY, "sql", "--data", folder, "--csv", *words]
    return subprocess.run(command, capture_output=True, text=True)


def outcome(server, sql):
    """The code of its error, or None. The session must go on."""
    with raw.RawClient(server).log_in() as client:
        codes = [reply[2] for reply in client.exchange(raw.query(sql)) if reply[0] == "E"]
        assert [reply[0] for reply in client.exchange(raw.query("SELECT 1"))] == list("TDCZ")
    return codes[0] if codes else None


@pytest.mark.parametrize("kind", ["as", "data"])
def test_a_cap_that_is_too_small(tmp_path, kind):
    done = run_sql(f"--{kind}={300 * MEGABYTE}", tmp_path, "SELECT 1")
    assert done.returncode == 1 and "allows 300 MB of address space" in done.stderr


@pytest.mark.parametrize("kind", ["as", "data"])
def test_options_give_way_to_the_least_cap(tmp_path, kind):
    script = "SELECT 6 * 7; SELECT length(repeat('x', n * 900000000)) FROM generate_series(1, 1) AS n"
    done = run_sql(f"--{kind}={768 * MEGABYTE}", tmp_path, "--memory", "8GB", "--threads", "64", script)
    assert done.returncode == 1 and "42" in done.stdout
    assert all(
        text in done.stderr for text in ("--memory is lowered", "--threads is lowered", "out of memory")
    )


def test_a_deep_statement(capped):
    assert capped.query(f"SELECT sum(n{' + n' * 3899}) FROM {NUMBERS}") == [(3900 * 6,)]


WRITER_COUNT = 8 + CAP // (128 * MEGABYTE)  # more than the cap has threads for


@slow
def test_more_writers_than_threads_take_turns(capped):
    capped.execute("CREATE TABLE turns AS SELECT 0 AS n")
    with ThreadPoolExecutor(WRITER_COUNT) as pool:
        list(pool.map(capped.execute, ["UPDATE turns SET n = n + 1"] * WRITER_COUNT))
    assert capped.query("TABLE turns") == [(WRITER_COUNT,)]


@slow
def test_waiting_writers_leave_a_thread_for_the_commit(capped):
    capped.execute("CREATE TABLE counter AS SELECT 0 AS n")
    update = "UPDATE counter SET n = n + 1"
    with ThreadPoolExecutor(WRITER_COUNT) as pool, raw.RawClient(capped).log_in() as holder:
        holder.send(raw.parse(update), raw.bind(), raw.execute(), raw.FLUSH)
        holder.receive_through("C")
        futures = [pool.submit(outcome, capped, update) for _ in range(WRITER_COUNT)]
        wait(futures, return_when=FIRST_COMPLETED)
        assert holder.exchange(raw.SYNC)[0][0] == "Z"
    outcomes = [future.result() for future in futures]
    assert set(outcomes) == {None, "53000"}
    assert capped.query("TABLE counter") == [(1 + outcomes.count(None),)]


def listed(template, count, separator=", "):
    return separator.join(template.format(number, number - 1) for number in range(1, count + 1))


PAST_LIMITS = {
    "text": (lambda: f"SELECT '{'x' * 17 * MEGABYTE}'", "54000"),
    "tokens": (lambda: f"SELECT 1 IN ({'1,' * 1_600_000} 1)", "54000"),
    "nesting": (lambda: f"SELECT {'(' * 100_000}1{')' * 100_000}", "54001"),
    "depth": (lambda: f"WITH a0 AS (SELECT 1), {listed('a{0} AS (TABLE a{1})', 9000)} TABLE a9000", "54001"),
    "parts": (lambda: f"SELECT {listed('count(*) OVER (ORDER BY n / {0})', 2500)} FROM {NUMBERS}", "54001"),
    "columns": (lambda: f"SELECT {listed('{0}', 40_000)}", "54011"),
    "value": (lambda: f"SELECT length(repeat('xx', n * 600000000)) FROM {NUMBERS}", "54000"),
    "doubling": (
        lambda: (
            "WITH RECURSIVE r (t) AS (SELECT repeat('x', 1000000) UNION ALL SELECT t || t FROM r) "
            "SELECT max(length(t)) FROM r"
        ),
        "54000",
    ),
    "aggregate": (
        lambda: "SELECT length(string_agg(repeat('x', 100000 + n), '')) FROM generate_series(1, 12000) AS n",
        "54000",
    ),
    "array": (lambda: "SELECT cardinality(array_fill(1, ARRAY[140000000]))", "54000"),
    "json": (lambda: "SELECT (repeat('[', 20000) || repeat(']', 20000))::jsonb", "54001"),
}


@slow
@pytest.mark.parametrize("kind", PAST_LIMITS)
def test_past_a_limit(capped, kind):
    make_sql, code = PAST_LIMITS[kind]
    assert outcome(capped, make_sql()) in (code, "53200")


DEEP_VIEWS = {
    "sums": lambda source: f"SELECT n{' + 1' * 3900} AS n FROM {source}",
    "operands": lambda source: f"SELECT (SELECT max(n) FROM {source}){' + 1' * 3900} AS n",
    "tables": lambda source: f"SELECT * FROM {'(SELECT * FROM ' * 1200}{source}{' OFFSET 0) AS t' * 1200}",
    "unions": lambda source: f"SELECT n FROM {source}{' UNION SELECT 1' * 3900}",
}


@slow
@pytest.mark.parametrize("kind", DEEP_VIEWS)
def test_views_as_deep_as_they_may_be(capped, kind):
    source = NUMBERS
    for level in range(4):
        found = outcome(capped, f"CREATE VIEW {kind}{level} AS {DEEP_VIEWS[kind](source)}")
        if found is not None:
            break
        source = f"{kind}{level}"
    assert level > 0 and found in (None, "54001", "53200")
    assert outcome(capped, f"TABLE {source}") in (None, "53200")
