"""./run, as a newcomer meets it."""

import subprocess

import duckdb
import pytest

from harness import ROOT


@pytest.mark.timeout(600)
def test_shows_the_join_each_time():
    orders = ROOT / "docs" / "sample" / "orders.parquet"
    [(total,)] = duckdb.sql(f"SELECT sum(amount) FROM '{orders}' WHERE customer_id = 2").fetchall()
    for _ in range(2):
        finished = subprocess.run([ROOT / "run"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert finished.returncode == 0, finished.stdout + finished.stderr
        assert any("Brook Farm" in line and str(total) in line for line in finished.stdout.splitlines())
        assert "CREATE FOREIGN CATALOG pg" in finished.stdout
