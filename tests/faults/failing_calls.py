"""Builds the library in failing/, and tells it which of a server's calls to spoil."""

import contextlib
import errno
import mmap
import struct
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness import ROOT
from harness.process import run_checked
from harness.sanitizer import preloading

PATTERN_BYTES = 256
ORDERS = struct.Struct(f"6q{PATTERN_BYTES}s")
QUIET_SECONDS = 0.01
CHANGES = "@(create|write|sync|link|rename|unlink|mkdir) *"


@dataclass(frozen=True)
class Fault:
    error_number: int  # 0 for kill -9
    lasts: bool = False  # every later call fails too
    takes_effect: bool = False
    among: str = CHANGES  # only the calls that match this count, such as "link *.json"
    counts_background: bool = False  # those of the threads that write the journals and the meter


FAULTS = {
    "once": Fault(errno.EIO),
    "from_then_on": Fault(errno.EIO, lasts=True),
    "after_taking_effect": Fault(errno.EIO, takes_effect=True),
    "full": Fault(errno.ENOSPC, lasts=True),
    "crash": Fault(0),
}


class Call(NamedTuple):
    name: str
    subject: str
    stack: str  # offsets in the program, in hexadecimal

    @classmethod
    def from_line(cls, line):
        call, _, stack = line.rpartition("\t")
        name, _, subject = call.partition(" ")
        return cls(name, subject, stack)

    def describe(self, program):
        lines = run_checked(
            ["addr2line", "-fipsC", "-e", program, *self.stack.split()[:10], "0"]
        ).splitlines()
        return "\n    ".join([f"{self.name} {self.subject}", *lines[:-1]])


class FailingCalls:
    def __init__(self, folder):
        library, orders, self.trace = folder / "failing.so", folder / "orders", folder / "trace"
        sources = [Path(__file__).parent / "failing" / name for name in ("orders.c", "files.c", "system.c")]
        flags = ("-D_GNU_SOURCE", f"-I{ROOT}", "-fvisibility=hidden", "-shared", "-fPIC")
        run_checked(["cc", *flags, "-o", library, *sources])
        orders.write_bytes(bytes(ORDERS.size))
        self.trace.touch()
        with orders.open("r+b") as file:
            self.orders = mmap.mmap(file.fileno(), 0)
        self.environment = {
            **preloading(library),
            "FAILING_CALLS_ORDERS": str(orders),
            "FAILING_CALLS_TRACE": str(self.trace),
        }

    def await_quiet(self):
        """Checkpoints and cached results are written after a statement has ended."""
        size = None
        while size != (size := self.trace.stat().st_size):
            time.sleep(QUIET_SECONDS)

    @contextlib.contextmanager
    def watching(self, number=0, fault=FAULTS["once"], awaits_quiet=True):
        """Spoils the call of that number, counting from 1. Gives a list, which afterwards has each Call that
        counted."""
        self.trace.write_bytes(b"")
        last = 1 << 62 if fault.lasts and number > 0 else number
        facts = (fault.error_number, fault.takes_effect, fault.counts_background)
        pattern = fault.among.encode()
        ORDERS.pack_into(self.orders, 0, 0, number, last, *facts, b"\0" + pattern[1:])
        self.orders[-PATTERN_BYTES] = pattern[0]  # which puts the orders in force
        calls = []
        try:
            yield calls
            if awaits_quiet:
                self.await_quiet()
        finally:
            self.orders[-PATTERN_BYTES] = 0
            calls += map(Call.from_line, self.trace.read_text().splitlines())
