"""Warehouses that start, grow, shrink and stop."""

import os

import psycopg
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from workload_helpers import ENDLESS, SEATS, Warehouse

from harness.process import wait_until
from harness.sanitizer import IS_SANITIZED
from harness.usage import resident_bytes

MEGABYTE = 1 << 20
MOMENT = 0.002  # minutes


def cached_values(warehouse):
    return int(warehouse.admin.execute("SHOW CACHE").fetchone()[0])


def test_clusters_come_with_the_load_and_go_after_it(module_headgate):
    with Warehouse(module_headgate, max_num_clusters=3) as warehouse:
        sleepers = warehouse.fill()
        assert warehouse.status().num_clusters == 1
        sleepers += warehouse.fill(2 * SEATS)
        last = warehouse.enqueue("SELECT 1")
        for sleeper in sleepers[SEATS + 1 :]:
            sleeper.cancel()
        assert last.rows() == [("1",)]
        assert warehouse.status().num_clusters == 3

        warehouse.admin.execute(f"ALTER WAREHOUSE {warehouse.name} SET (scale_down_mins {MOMENT})")
        warehouse.await_status(num_clusters=2, running=SEATS + 1)
        sleepers[0].cancel()
        warehouse.await_status(num_clusters=1)
        scalings = [event[:2] for event in warehouse.events() if event[0].startswith("SCALED")]
        assert scalings == [("SCALED_UP", 2), ("SCALED_UP", 3), ("SCALED_DOWN", 2), ("SCALED_DOWN", 1)]


def test_an_alter_takes_effect_at_once(module_headgate):
    with Warehouse(module_headgate) as warehouse:
        sleepers = warehouse.fill()
        waiter = warehouse.enqueue(ENDLESS)
        warehouse.admin.execute(f"ALTER WAREHOUSE {warehouse.name} SET (max_num_clusters 2)")
        warehouse.await_status(running=SEATS + 1, queued=0, num_clusters=2)

        warehouse.admin.execute(f"ALTER WAREHOUSE {warehouse.name} SET (max_num_clusters 1)")
        last = warehouse.enqueue("SELECT 1")
        waiter.cancel()
        assert (warehouse.status().queued, warehouse.status().num_clusters) == (1, 1)
        warehouse.admin.execute(f"ALTER WAREHOUSE {warehouse.name} RENAME TO renamed")
        sleepers[0].cancel()
        assert last.rows() == [("1",)]


def test_the_default_warehouse_grows_without_a_wait(module_headgate):
    with Warehouse(module_headgate, "default") as warehouse:
        warehouse.fill(8 * SEATS)
        assert warehouse.client().run("SELECT 1") == [("1",)]
        status = warehouse.status()
        assert (status.num_clusters, status.queued, status.stops_in_seconds) == (9, 0, None)


def test_it_stops_when_idle_and_starts_for_the_next_statement(module_headgate):
    with Warehouse(module_headgate) as warehouse:
        client = warehouse.client()
        client.run("BEGIN; DECLARE c CURSOR FOR SELECT generate_series(1, 100000); FETCH 1 c")
        (sleeper,) = warehouse.fill(1)
        warehouse.admin.execute(f"ALTER WAREHOUSE {warehouse.name} SET (auto_stop_mins {MOMENT})")
        assert client.run("SELECT 1 FROM pg_sleep(0.2)") == [("1",)]
        assert (warehouse.status().state, warehouse.status().running) == ("RUNNING", 1)

        sleeper.cancel()
        status = warehouse.await_status(state="STOPPED")
        assert (status.stop_reason, status.num_clusters) == ("idle for 0.002 minutes", 0)
        assert client.run("SELECT count(*) > 0 FROM pg_class") == [("t",)]
        assert warehouse.status().state_since == status.state_since
        assert client.run("FETCH 1 c") == [("2",)]
        assert [event[::2] for event in warehouse.events()[:6]] == [
            ("STARTING", "created"),
            ("RUNNING", "created"),
            ("STOPPING", status.stop_reason),
            ("STOPPED", status.stop_reason),
            ("STARTING", "a statement arrived"),
            ("RUNNING", "a statement arrived"),
        ]


def test_a_stop_gives_back_what_no_running_warehouse_has_used(headgate, tmp_path):
    rows = 2_000_000
    for name, count in (("own", rows), ("shared", 1000)):
        path = tmp_path / f"{name}.parquet"
        pq.write_table(pa.table({column: pc.random(count) for column in "abcd"}), path, use_dictionary=False)
        os.utime(path, (0, 0))
        headgate.add_parquet_table(name, path)
    with Warehouse(headgate) as first, Warehouse(headgate) as second:
        first.client().run("CACHE SELECT * FROM own; CACHE SELECT * FROM shared")
        second.client().run("SELECT sum(a) FROM shared")
        assert cached_values(first) == 4 * (rows + 1000)
        before = resident_bytes(headgate.pid)

        first.admin.execute(f"STOP WAREHOUSE {first.name}")
        wait_until(lambda: cached_values(first) == 4 * 1000, "the cache to shrink")
        if not IS_SANITIZED:
            wait_until(lambda: resident_bytes(headgate.pid) < before - 48 * MEGABYTE, "the process to shrink")
        assert first.status().stop_reason == "stopped by admin"
        first.admin.execute(f"STOP WAREHOUSE {second.name}")
        wait_until(lambda: cached_values(first) == 0, "the cache to empty")


def test_the_limit_on_running_warehouses_and_a_restart(headgate):
    headgate.execute("ALTER SYSTEM SET max_running_warehouses = 2")
    with Warehouse(headgate) as first, Warehouse(headgate) as second:
        assert second.status().stop_reason == "too many warehouses were running when it was created"
        client = second.client()
        assert client.send("SELECT 1").failure().sqlstate == "53400"
        with pytest.raises(psycopg.errors.ConfigurationLimitExceeded, match="max_running_warehouses is 2"):
            second.admin.execute(f"START WAREHOUSE {second.name}")
        first.admin.execute(f"STOP WAREHOUSE {first.name}")
        assert client.run("SELECT 1") == [("1",)]

        second.fill()
        waiter = second.enqueue("SELECT pg_sleep(600)")
        headgate.restart()
        assert isinstance(waiter.failure(), psycopg.OperationalError)
    with Warehouse(headgate, second.name) as second, Warehouse(headgate, "default") as default:
        assert second.status().stop_reason == "not used since the server started"
        assert second.events()[-1] == ("STOPPED", 0, "the server shut down")
        assert default.status().state == "RUNNING"


def test_a_warehouse_that_was_rolled_back_does_not_go_on_running(headgate):
    headgate.execute("ALTER SYSTEM SET max_running_warehouses = 2")
    with Warehouse(headgate) as warehouse:
        warehouse.admin.execute(f"STOP WAREHOUSE {warehouse.name}")
        headgate.execute("BEGIN; CREATE WAREHOUSE unborn; USE WAREHOUSE unborn; SELECT 1; ROLLBACK")
        ended = "SELECT 1 FROM system.compute.warehouse_events WHERE reason = 'not committed'"
        wait_until(lambda: warehouse.admin.execute(ended).fetchall(), "it to stop")
        warehouse.admin.execute(f"START WAREHOUSE {warehouse.name}")
        assert warehouse.status().state == "RUNNING"


def test_memory_that_a_statement_took_before_holds_back_the_next(start_headgate):
    """Nothing in the plan says that it is large."""
    headgate = start_headgate("--memory", "200MB")
    template = "SELECT length(string_agg(repeat('x', 1000), '')), pg_sleep({}) FROM generate_series(1, 34000)"
    with Warehouse(headgate) as warehouse:
        assert warehouse.client().run(template.format(0))[0][0] == "34000000"
        running = warehouse.client().send(template.format(600))
        warehouse.await_status(running=1)
        held = warehouse.enqueue(template.format(0))
        assert warehouse.client().run("SELECT 1") == [("1",)]
        running.cancel()
        assert held.rows()[0][0] == "34000000"
