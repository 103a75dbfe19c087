"""A short run of turmoil.py."""

import pytest

from harness.sanitizer import IS_SANITIZED
from warehouse import turmoil


@pytest.mark.skipif(not IS_SANITIZED, reason="it takes a minute, and is for the sanitizers")
def test_clients_and_warehouses_come_and_go(tmp_path):
    turmoil.run(tmp_path, seconds=20, rounds=2, clients=24, seed=1, memory="2GB")
