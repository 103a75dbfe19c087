"""Builds failing_disk.c, and tells it which of a server's calls to spoil."""

import contextlib
import errno
import mmap
import struct
import time
from dataclasses import dataclass
from pathlib import Path

from harness.process import run_checked
from harness.sanitizer import preloading

ORDERS = struct.Struct("5q64s")
QUIET_SECONDS = 0.01


@dataclass
class Fault:
    error_number: int  # 0 for kill -9
    lasts: bool = False  # every later call fails too
    takes_effect: bool = False
    among: str = "*"  # only the calls that match this count, such as "link *.json"


FAULTS = {
    "once": Fault(errno.EIO),
    "from_then_on": Fault(errno.EIO, lasts=True),
    "after_taking_effect": Fault(errno.EIO, takes_effect=True),
    "full": Fault(errno.ENOSPC, lasts=True),
    "crash": Fault(0),
}


class FailingDisk:
    def __init__(self, folder):
        library, orders, self.trace = folder / "failing_disk.so", folder / "orders", folder / "trace"
        source = Path(__file__).with_suffix(".c")
        run_checked(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source])
        orders.write_bytes(bytes(ORDERS.size))
        self.trace.touch()
        with orders.open("r+b") as file:
            self.orders = mmap.mmap(file.fileno(), 0)
        self.environment = {
            **preloading(library),
            "FAILING_DISK_ORDERS": str(orders),
            "FAILING_DISK_TRACE": str(self.trace),
        }

    def await_quiet(self):
        """Checkpoints are written after a statement has ended."""
        size = None
        while size != (size := self.trace.stat().st_size):
            time.sleep(QUIET_SECONDS)

    @contextlib.contextmanager
    def watching(self, number=0, fault=FAULTS["once"]):
        """Spoils the call of that number, counting from 1. Gives a list, which afterwards has the name and
        the path of each call that was made."""
        self.trace.write_bytes(b"")
        last = 1 << 62 if fault.lasts else number
        pattern = f"{fault.among}\n".encode()
        ORDERS.pack_into(self.orders, 0, 0, number, last, fault.error_number, fault.takes_effect, pattern)
        calls = []
        try:
            yield calls
            self.await_quiet()
        finally:
            self.orders[-64:] = bytes(64)
            calls += [tuple(line.split(" ", 1)) for line in self.trace.read_text().splitlines()]
