"""Clients that vanish, stall or flood, and a Headgate that is stopped with all of them connected."""

import contextlib
import dataclasses
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from fault_helpers import (
    AT_GATE,
    IS_AT_GATE,
    LEDGER,
    UNFINISHED,
    assert_works,
    before_sync,
    closed_gate,
    enqueue,
    extended,
    in_block,
    in_copy_in,
    in_copy_out,
    in_result,
    insert,
    ledger_ids,
    log_in,
    outcome,
    reset,
    run,
    value,
    wait_for_pool,
    with_ledger,
)
from passthrough_helpers import open_passage

from clients.raw_client import FLUSH, SYNC, RawClient, copy_data, message, parse, query
from harness.process import wait_until
from harness.sanitizer import IS_SANITIZED
from harness.scram import scram_verifier
from harness.usage import resident_bytes

MEGABYTE = 1 << 20
IS_BUSY = "state <> 'idle'"


@pytest.fixture(scope="module")
def shared(relay, source_server):
    passage = open_passage(relay, source_server.create_database(), max_connections=1)
    passage.direct.execute(LEDGER)
    yield passage
    passage.close()


@pytest.fixture
def narrow(shared):
    """One backend, so the next client gets that one or its successor."""
    shared.direct.execute("TRUNCATE ledger")
    return shared


def assert_left_nothing(passage):
    with log_in(passage.through) as successor:
        assert value(successor, "SELECT count(*) FROM ledger") == "0"
        assert value(successor, "SELECT count(*) FROM pg_listening_channels()") == "0"
        assert value(successor, "SELECT to_regclass('mine') IS NULL") == "t"
        assert run(successor, insert(2)) == ["I"]
    wait_until(lambda: not passage.backends(IS_BUSY), "the source to be idle")


@pytest.mark.parametrize("leave", [RawClient.close, reset])
@pytest.mark.parametrize("enter", UNFINISHED)
def test_a_client_that_vanishes_is_rolled_back(narrow, enter, leave):
    with closed_gate(narrow):
        client = log_in(narrow.through)
        enter(client, narrow)
        leave(client)
        assert_left_nothing(narrow)
    assert ledger_ids(narrow) == [2]


@pytest.mark.parametrize(
    "last",
    [message("X"), message("?"), b"Q\0\0\0\3", b"Q\x7f\xff\xff\xff"],
    ids=["terminate", "unknown type", "too short", "too long"],
)
def test_a_last_or_senseless_message_ends_a_transaction_and_its_client(narrow, last):
    with log_in(narrow.through) as client:
        in_block(client, narrow)
        client.send(last, query("COMMIT"))
        assert "Z" not in [reply[0] for reply in client.receive_through()]
    assert_left_nothing(narrow)


@pytest.mark.parametrize("enter", [in_result, in_copy_out, in_copy_in, before_sync])
def test_a_driver_that_closes_in_mid_exchange_is_rolled_back(narrow, enter):
    with log_in(narrow.through) as client:
        enter(client, narrow)
        client.send(message("X"))
        time.sleep(0.05)  # A reset would overtake it.
    assert_left_nothing(narrow)


@pytest.mark.parametrize(
    ("enter", "last"),
    [(in_block, query("COMMIT" + " " * 100)[:20] + message("X")), (in_copy_in, copy_data(message("X")))],
    ids=["unfinished", "data"],
)
def test_a_terminate_within_another_message_is_no_goodbye(narrow, enter, last):
    with log_in(narrow.through) as client:
        enter(client, narrow)
        client.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)  # so that it arrives with the end
        client.send(last)
    wait_for_pool(narrow, clients=0)
    assert_left_nothing(narrow)


def test_a_query_within_a_copy_is_not_answered_to_the_next_client(narrow):
    """The source has left the COPY by the time that it reads the query, but Headgate has yet to hear so."""
    with log_in(narrow.through) as client, log_in(narrow.through) as waiter:
        in_copy_in(client, narrow)
        enqueue(narrow, waiter, query("SELECT 'mine'"))
        client.send(copy_data(b"no number\n"), query("SELECT 'not mine' FROM pg_sleep(0.1)"))
        assert [reply[1][6:] for reply in waiter.receive_through() if reply[0] == "D"] == [b"mine"]
        assert outcome(client.receive_through()) == ["08P01"]
    assert_left_nothing(narrow)


def test_writes_that_are_sent_just_before_terminate_are_made(narrow):
    with log_in(narrow.through) as client:
        client.send(query(insert(1)), *extended(insert(2)), SYNC, message("X"))
        assert [outcome(client.receive_through()) for _ in range(3)] == [["I"], ["I"], []]
    assert ledger_ids(narrow) == [1, 2]


@pytest.mark.parametrize("leave", [RawClient.close, reset])
def test_a_client_that_vanishes_from_the_queue_leaves_it_in_order(narrow, leave):
    with contextlib.ExitStack() as stack:
        holder, *waiters = (stack.enter_context(log_in(narrow.through)) for _ in range(4))
        in_block(holder, narrow)
        for position, waiter in enumerate(waiters, 1):
            enqueue(narrow, waiter, query(insert(10 * position)), position=position)
        leave(waiters.pop(1))
        wait_for_pool(narrow, waiting_clients=2)
        assert run(holder, "COMMIT") == ["I"]
        assert [outcome(waiter.receive_through()) for waiter in waiters] == [["I"], ["I"]]
    assert ledger_ids(narrow) == [1, 10, 30]


def test_half_a_query_does_not_take_a_backend(narrow):
    with log_in(narrow.through) as slow, log_in(narrow.through) as other:
        for byte in query(insert(1)):
            assert_works(other)
            slow.send(bytes([byte]))
        assert outcome(slow.receive_through()) == ["I"]
    assert ledger_ids(narrow) == [1]


@pytest.mark.parametrize("form", ["{}", "COPY ({}) TO STDOUT"])
def test_a_client_that_does_not_read_holds_up_only_its_own_backend(passage, form):
    rows = 2000
    passage.direct.execute("CREATE SEQUENCE progress")
    sql = f"SELECT nextval('progress'), repeat('x', 50000) FROM generate_series(1, {rows})"

    def rows_made_once_stalled():
        with passage.direct.connect() as connection:
            (before,) = connection.execute("SELECT last_value FROM progress").fetchone()
            time.sleep(0.1)
            return connection.execute("SELECT last_value FROM progress").fetchone() == (before,) and before

    with log_in(passage.through) as client, log_in(passage.through) as other:
        memory = resident_bytes(passage.admin.pid)
        client.send(query(form.format(sql)))
        passage.wait_for_backend("wait_event = 'ClientWrite'")
        assert wait_until(rows_made_once_stalled, "the source to stall") < rows * 0.8
        assert IS_SANITIZED or resident_bytes(passage.admin.pid) - memory < 16 * MEGABYTE
        assert_works(other)
        replies = client.receive_through()
        assert sum(reply[0] in "Dd" and b"x" * 50000 in reply[1] for reply in replies) == rows
        assert outcome(replies) == ["I"]


def flood(client, piece):
    """Sends it again and again, without reading, until no more is taken."""
    pieces = piece * (MEGABYTE // 4 // len(piece) + 1)
    client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.socket.settimeout(0.2)
    with pytest.raises(TimeoutError):
        for _ in range(1000):
            client.send(pieces)


# What is sent first, and then without end.
FLOODS = {
    "behind a statement": (query(f"SELECT {AT_GATE}"), query("SELECT 1")),
    "of syncs behind a statement": (query(f"SELECT {AT_GATE}"), SYNC),
    "of one endless message": (query(f"SELECT {AT_GATE}") + b"Q\x7f\xff\xff\xff", b"x"),
    "with unread answers": (b"", query("SELECT repeat('x', 10000)")),
    "without a sync": (b"", b"".join(extended("SELECT repeat('x', 10000)"))),
    "of data": (query(f"SELECT {AT_GATE}; COPY ledger (id) FROM STDIN"), copy_data(b"1\n" * 4000)),
}


@pytest.mark.parametrize("kind", FLOODS)
def test_a_flood_is_held_back(new_passage, narrow, kind):
    passage = new_passage(narrow.direct, max_connections=2)
    first, piece = FLOODS[kind]
    with closed_gate(passage), log_in(passage.through) as client, log_in(passage.through) as other:
        memory = resident_bytes(passage.admin.pid)
        client.send(first)
        flood(client, piece)
        assert IS_SANITIZED or resident_bytes(passage.admin.pid) - memory < 32 * MEGABYTE
        assert_works(other)
        reset(client)
        wait_until(lambda: not passage.backends(IS_BUSY), "the source to be idle")


@pytest.mark.parametrize("syncs_each", [True, False])
def test_a_long_pipeline_that_was_held_back_runs_to_its_end(narrow, syncs_each):
    count = 5000
    rounds = [each for n in range(count) for each in (*extended(insert(n)), *[SYNC] * syncs_each)]
    with log_in(narrow.through) as client, ThreadPoolExecutor() as threads:
        sending = threads.submit(client.send, *rounds, FLUSH)
        for _ in range(count):
            assert client.receive_through("C")[-1] == ("C", b"INSERT 0 1\0")
        sending.result()
        client.send(SYNC)
        assert outcome(client.receive_through()) == ["I"]
    assert ledger_ids(narrow) == list(range(count))


def test_a_flood_from_the_queue_is_held_back(narrow):
    with log_in(narrow.through) as holder, log_in(narrow.through) as client:
        in_block(holder, narrow)
        memory = resident_bytes(narrow.admin.pid)
        flood(client, query(insert(3)))
        assert IS_SANITIZED or resident_bytes(narrow.admin.pid) - memory < 16 * MEGABYTE
        reset(client)
        wait_for_pool(narrow, waiting_clients=0)
    assert_left_nothing(narrow)


def test_descriptors_and_memory_are_flat_over_thousands_of_clients(headgate, source_server):
    passage = with_ledger(open_passage(headgate, source_server.create_database(), max_connections=2))
    user = dataclasses.replace(passage.through, password="quick")
    headgate.execute(f"ALTER USER {user.user} PASSWORD '{scram_verifier(user.password, iterations=1)}'")
    padding = "x" * 8000

    def use_after(count):
        for number in range(count):
            with log_in(user) as client:
                statement = parse(f"SELECT {number} /* {padding} */", "mine")
                replies = client.exchange(query(f"SET my.note = '{number}{padding}'"), statement, SYNC)
                assert outcome(replies) == ["I"]
                if number % 10 == 0:
                    in_block(client, passage)
        wait_for_pool(passage, clients=0)
        return len(os.listdir(f"/proc/{headgate.pid}/fd")), resident_bytes(headgate.pid)

    descriptors, memory = use_after(500)
    later_descriptors, later_memory = use_after(2000)
    assert later_descriptors <= descriptors + 4  # links, and sessions that are just closing
    assert IS_SANITIZED or later_memory - memory < 8 * MEGABYTE


def test_stopping_with_clients_in_every_state_commits_nothing(headgate, source_server):
    size = len(UNFINISHED) + 1
    passage = with_ledger(open_passage(headgate, source_server.create_database(), max_connections=size))
    with contextlib.ExitStack() as stack:
        stack.enter_context(closed_gate(passage))
        idle, listener, waiter, *others = (
            stack.enter_context(log_in(passage.through)) for _ in range(size + 2)
        )
        assert_works(idle)
        assert run(listener, "LISTEN news") == ["I"]
        for enter, client in zip(UNFINISHED, others, strict=True):
            enter(client, passage)
        wait_until(lambda: len(passage.backends("application_name <> 'gate'")) == size, "a full pool")
        enqueue(passage, waiter, query(f"BEGIN; {insert(1)}"))
        headgate.stop()
        for client in (idle, listener, others[0]):
            assert [reply[:3] for reply in client.receive_through()] == [("E", "FATAL", "57P01")]
        wait_until(lambda: not passage.backends(IS_AT_GATE), "the running statement to be cancelled")
    wait_until(lambda: not passage.backends(), "every backend to end")
    assert ledger_ids(passage) == []
