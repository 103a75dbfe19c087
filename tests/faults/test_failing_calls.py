"""Whichever allocation or call fails, a statement gives the right answer or a clear error, then succeeds, and
leaves nothing behind. tests/README.md says how to try every one."""

import collections
import os
import random

import pytest
from fault_scene import Scene
from fault_statements import CASES
from fault_sweep import GROUPS, KINDS, Sweep, check_for_leaks, holdings

from harness.headgate import BINARY, HeadgateServer
from harness.process import run_checked

EXTENT = os.environ.get("HEADGATE_EVERY_FAULT")
EVERY_SWEEP = [
    (name, kind) for name, case in CASES.items() for it in case.faults for kind in GROUPS.get(it, [it])
]


@pytest.fixture(scope="module")
def program():
    """The one whose Budgets can fail takes a link of its own, which the usual run does without."""
    if EXTENT is None:
        return BINARY
    run_checked(["ninja", "-C", BINARY.parent, "failing_headgate"])
    return BINARY.with_name("failing_headgate")


@pytest.fixture(scope="module")
def scene(program, failing_calls, postgres, tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("faults")
    flags = ("--threads", "2", "--result-cache", "64MB")
    with HeadgateServer(folder, *flags, environment=failing_calls.environment, binary=program) as server:
        scene = Scene(server, failing_calls, postgres.create_database(), folder, request.getfixturevalue)
        yield scene
        scene.close_sessions()
        scene.http.close()


@pytest.fixture(scope="module")
def seen_stacks():
    return collections.defaultdict(set)


def sweep_case(scene, name, kind, choose):
    """`choose` gives the numbers of the calls to spoil."""
    case = CASES[name]
    case.begin(scene)
    sweep = Sweep(scene, case, KINDS[kind])
    sweep.count()
    case.end()
    earlier = holdings(scene) & holdings(scene)
    case.begin(scene)
    calls = sweep.count()
    sweep.run(choose(calls))
    if not scene.server.daemon.is_running():
        sweep.findings["log"] = scene.server.log()[-6000:]
        scene.server.kill()
        scene.server.start()
    case.end()
    print(f"{name} {kind}: {len(calls)} calls, {dict(sweep.tally)}")
    if sweep.findings:
        pytest.fail("\n".join(sweep.findings.values()), pytrace=False)
    check_for_leaks(scene, earlier)
    return sweep.tally


@pytest.mark.skipif(EXTENT is None, reason="takes minutes; set HEADGATE_EVERY_FAULT")
@pytest.mark.timeout(900)
@pytest.mark.parametrize(("name", "kind"), EVERY_SWEEP if EXTENT else [("", "")])
def test_every_call_in_turn(scene, seen_stacks, name, kind):
    def choose(calls):
        for number, call in enumerate(calls, 1):
            if EXTENT != "stacks" or call.stack not in seen_stacks[kind]:
                seen_stacks[kind].add(call.stack)
                yield number

    sweep_case(scene, name, kind, choose)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("inner_join_spilling", "spill"),
        ("grouping", "allocate"),
        ("pg_scan", "network"),
    ],
)
def test_a_few_calls_at_random(scene, name, kind):
    tally = sweep_case(scene, name, kind, lambda calls: random.Random(1).sample(range(1, len(calls) + 1), 3))
    assert tally.total() > 0


@pytest.mark.parametrize(
    ("name", "subject"),
    [
        ("delta", "_delta_log"),
        ("time_zone", "Berlin"),
        ("later_start", "server.crt"),
    ],
)
def test_a_failure_to_look_is_not_taken_for_finding_nothing(scene, name, subject):
    def choose(calls):
        return [number for number, call in enumerate(calls, 1) if call.subject.endswith(subject)][:2]

    assert sweep_case(scene, name, "files", choose)["refused"] > 0
