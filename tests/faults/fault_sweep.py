"""Fails the first call of a case, then its second, and so on, and judges what comes of each."""

import collections
import contextlib
import dataclasses
import errno
import os
from pathlib import Path

import psycopg
from failing_calls import Fault
from fault_cases import Refusal
from mixed_writes import IN_DOUBT

from harness.process import wait_until


@dataclasses.dataclass(frozen=True)
class Kind:
    fault: Fault
    sqlstates: tuple  # how the SQLSTATE of an error may begin


FILE_CALLS = "@(open|read|stat|list|create|write|sync|link|rename|unlink|mkdir)"
KINDS = {
    "charge": Kind(Fault(errno.ENOMEM, among="charge *"), ("53200",)),
    "ask": Kind(Fault(errno.ENOMEM, among="ask *"), ()),
    "tab": Kind(Fault(errno.ENOMEM, among="tab *"), ("53200",)),
    "allocate": Kind(Fault(errno.ENOMEM, among="allocate *"), ("53200",)),
    "regions": Kind(Fault(errno.ENOMEM, among="allocate region"), ("53200",)),
    "files": Kind(Fault(errno.EIO, among=f"{FILE_CALLS} *"), ("58030", IN_DOUBT)),
    "spill": Kind(Fault(errno.EIO, among="@(create|read|write) */spill/*"), ("58030",)),
    "journals": Kind(Fault(errno.EIO, among=f"{FILE_CALLS} */system.query.*", counts_background=True), ()),
    "descriptors": Kind(Fault(errno.EMFILE, among="@(open|create|socket) *"), ("53000", "08", "58030")),
    "network": Kind(Fault(errno.ECONNRESET, among="@(connect|send|receive) @({ports})"), ("08", "53300")),
    "driver": Kind(Fault(errno.ECONNRESET, among="@(connect|send|receive) @({ports}|pair)"), ("08",)),
    "threads": Kind(Fault(errno.EAGAIN, among="start *"), ("53000", "08001")),
}
GROUPS = {"memory": ("charge", "ask", "tab")}

GAUGES = (
    *("headgate_memory_used", "headgate_spill_used", "headgate_pool_busy", "headgate_pool_waiting"),
    *("headgate_warehouse_running", "headgate_warehouse_queued"),
)
# These stay once a pool has made them. One that is stuck in a job keeps the server from exiting.
POOLED_THREADS = {"planner", "lake", "source", "describer", "upload", "runner", "http", "loop", "relay"}


def list_sockets(pid, protocol):
    return map(str.split, Path(f"/proc/{pid}/net/{protocol}").read_text().splitlines()[1:])


def list_descriptors(pid, kept_ports):
    """A server keeps connections to stores, each with a pair of sockets to wake it; those are left out."""
    left_out = {
        f"socket:[{row[9]}]"
        for row in list_sockets(pid, "tcp")
        if int(row[2].partition(":")[2], 16) in kept_ports
    }
    if kept_ports:
        left_out |= {f"socket:[{row[6]}]" for row in list_sockets(pid, "unix")}
    targets = (os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir())
    return [target.partition(":[")[0] for target in targets if target not in left_out]


def holdings(scene):
    """What a server holds once its caches are empty and its links are closed. One session stays open."""
    scene.close_sessions(but=scene.session())
    scene.close_links()
    scene.session().execute("CLEAR CACHE")
    metrics = (
        line.rpartition(" ") for line in scene.http.get(scene.server.url("/metrics")).text.splitlines()
    )
    held = collections.Counter(
        {name: int(float(value)) for name, _, value in metrics if name.startswith(GAUGES)}
    )
    pid = scene.server.pid
    try:
        held.update(f"descriptor of {it}" for it in list_descriptors(pid, scene.store_ports))
        for task in Path(f"/proc/{pid}/task").iterdir():
            name = (task / "comm").read_text().strip()
            held[f"thread {name}"] += name not in POOLED_THREADS
            held["child processes"] += len((task / "children").read_text().split())
    except (FileNotFoundError, ProcessLookupError):
        return holdings(scene)  # something has gone just now
    return held


def check_for_leaks(scene, earlier, seconds=30):
    """A leak lasts, so one look after all the trials finds that of any."""
    with contextlib.suppress(TimeoutError):
        wait_until(lambda: not holdings(scene) - earlier, "the server to come to rest", seconds)
        return
    raise AssertionError(f"leaked: {dict(holdings(scene) - earlier)}")


class Sweep:
    def __init__(self, scene, case, kind):
        self.scene, self.case, self.kind = scene, case, kind
        among = kind.fault.among.format(ports="|".join(map(str, set(scene.ports))))
        self.fault = dataclasses.replace(kind.fault, among=among)
        self.tally = collections.Counter()
        self.findings = {}
        self.calls = []  # of the latest attempt

    def attempt(self, number, lasts):
        """The answer and the error, of which one is None."""
        self.case.prepare()
        fault = dataclasses.replace(self.fault, lasts=lasts)
        with self.scene.calls.watching(number, fault, self.case.leaves_work) as self.calls:
            try:
                return self.case.act(), None
            except psycopg.Error as error:
                return None, error

    def count(self):
        """Gives the calls that the case makes if none fails."""
        answer, error = self.attempt(0, False)
        assert error is None, error
        self.case.check(answer)
        return self.calls

    def judge(self, error):
        if not isinstance(error, Refusal):
            assert (error.sqlstate or "").startswith(self.kind.sqlstates), f"error {error.sqlstate}: {error}"

    def spoil(self, number, lasts):
        answer, error = self.attempt(number, lasts)
        self.scene.roll_back()
        if len(self.calls) < number:
            assert error is None, error
        else:
            self.tally["overcome" if error is None else "refused"] += 1
        if error is not None and self.case.check_failure(error):
            answer = self.case.act()
        self.case.check(answer)
        if error is not None:
            self.judge(error)
        elif not self.case.changes_things:
            self.case.check(self.case.act())

    def note_finding(self, number, lasts, failure):
        call = self.calls[min(number, len(self.calls)) - 1] if self.calls else None
        key = (call and tuple(call.stack.split()[:2]), str(failure)[:25])
        if key not in self.findings:
            place = call and call.describe(self.scene.server.binary)
            self.findings[key] = f"{failure}\n  at call {number}{' and on' if lasts else ''}: {place}"

    def run(self, numbers):
        for number in numbers:
            for lasts in (False, True):
                try:
                    self.spoil(number, lasts)
                except (AssertionError, psycopg.Error, RuntimeError) as failure:
                    self.note_finding(number, lasts, failure)
                if not self.scene.server.daemon.is_running():
                    return
                if len(self.calls) <= number:
                    break  # with no later call, a fault that lasts is the same
