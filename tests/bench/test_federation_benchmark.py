"""The parts of the benchmark across sources whose faults would not show in its output."""

import random
import socket
from decimal import Decimal

import pytest

from bench.federation import race
from bench.federation.delay import delaying_proxy, in_background, pieces, send_all
from harness.process import HOST

EXPECTED = [("a", Decimal("2.5049")), ("b", Decimal("1.00"))]


def test_the_proxy_passes_every_byte_both_ways():
    def echo():
        with listener.accept()[0] as connection:
            send_all(connection, pieces(connection))

    data = random.Random(0).randbytes(5_000_000)
    with (
        socket.create_server((HOST, 0)) as listener,
        delaying_proxy(listener.getsockname()[1], 5) as port,
        socket.create_connection((HOST, port)) as client,
    ):
        in_background(echo)
        in_background(send_all, client, [data])
        assert b"".join(map(bytes, pieces(client))) == data


@pytest.mark.parametrize(
    ("rows", "is_same", "is_near"),
    [
        (EXPECTED[::-1], True, True),
        ([("a", Decimal("2.50")), ("b", 1.0)], False, True),
        ([("a", Decimal("2.5049")), ("b", Decimal("1.0"))], False, True),
        ([("a", Decimal("2.49")), EXPECTED[1]], False, False),
        ([("a", 2.505), EXPECTED[1]], False, False),
        (EXPECTED[:1], False, False),
    ],
)
def test_only_rivals_may_round(rows, is_same, is_near):
    assert (race.difference(rows, EXPECTED, race.is_same) is None) == is_same
    assert (race.difference(rows, EXPECTED, race.is_near) is None) == is_near
