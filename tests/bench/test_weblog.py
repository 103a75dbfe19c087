"""The web-log queries at a small scale, against DuckDB's answers; and the race's own checks."""

import dataclasses
import os
import subprocess
import sys

import pytest

from bench import answers, engines, race, tpcds, tpch, weblog
from harness import ROOT

SCALE = 0.02


@pytest.fixture(scope="module")
def files():
    return weblog.parquet_files(SCALE)


@pytest.fixture(scope="module")
def queries(files):
    return {query.name: query for query in race.with_answers(weblog.queries(), files, threads=2)}


@pytest.fixture(scope="module")
def lake(tmp_path_factory, files):
    setting = engines.Setting(files, tmp_path_factory.mktemp("lake"), threads=2)
    with engines.Headgate(setting) as engine:
        yield engine


@pytest.mark.parametrize("name", weblog.queries())
def test_as_the_cache_fills(lake, queries, name):
    lake.session.execute("CLEAR CACHE")
    for _ in range(3):
        assert race.difference(lake, queries[name], lake.run(queries[name].sql)[1]) is None


def test_only_ties_are_excused(lake, queries):
    query = queries["q16"]
    rows = lake.run(query.sql)[1]
    assert race.difference(lake, query, rows[:-1]) is not None
    assert race.difference(lake, query, [(user, total + 1) for user, total in rows]) is not None
    other_users = dataclasses.replace(query, rows=[[user + 1, total] for user, total in query.rows])
    assert race.difference(lake, other_users, rows) is not None


def test_a_rounded_float_may_be_one_short():
    def agrees(text, rounds=True):
        return answers.difference("q", [[text]], [[2.02]], rounds) is None

    assert agrees("2.03")
    assert not any([agrees("2.03", rounds=False), agrees("2.04"), agrees("2.01"), agrees("3")])


@pytest.mark.parametrize(("suite", "least_changed"), [(tpch, 21), (tpcds, 80), (weblog, 12)])
def test_a_seed_gives_other_parameters(suite, least_changed):
    usual, other = suite.queries(), suite.queries(seed=1)
    assert other == suite.queries(seed=1)
    assert sum(usual[name] != other[name] for name in usual) >= least_changed


def test_a_race_reports_each_target(queries):
    command = [sys.executable, "-m", "bench", "--suite=weblog", f"--scale={SCALE}", "--queries=2,13"]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    report = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    assert report.count("times as fast over 2 queries") == 4
