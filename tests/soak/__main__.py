"""Runs mixed traffic against one server while its sources restart. Exits with 1 after a wrong answer, an
error that no restart explains, a hang, or growth."""

import argparse
import json
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from harness.usage import cpu_seconds
from soak import figures
from soak.crowd import Crowd
from soak.scene import Scene
from soak.traffic import KINDS

MOST_FAULTS = 50
OVERTIME_SECONDS = 600


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--minutes", type=float, default=60, help="the length of the run")
    parser.add_argument(
        "--rounds", type=int, default=30, help="each restarts every source, and ends in a rest"
    )
    parser.add_argument("--clients", type=int, default=200, help="at least 20")
    parser.add_argument("--pause", type=float, default=2.5, help="a client's mean seconds between two acts")
    parser.add_argument("--memory", default="256MB", help="the server's --memory")
    parser.add_argument(
        "--seed", type=int, default=1, help="of the clients' choices; their timing still varies"
    )
    options = parser.parse_args()
    if options.rounds < 3 or options.clients < sum(kind.share for kind in KINDS):
        parser.error("too few rounds or clients")
    return options


def sleep_until(moment):
    time.sleep(max(moment - time.monotonic(), 0))


def play_round(scene, crowd, number, end, chance):
    """The restarts fall in its first two thirds. Each source's are clean and by a kill in turn."""
    start = time.monotonic()
    moments = sorted((chance.uniform(0.1, 0.66), at) for at in range(len(scene.restarted)))
    for part, at in moments:
        sleep_until(start + part * (end - start))
        scene.restarted[at].restart(is_clean=(number + at) % 2 == 0)
    crowd.await_recovery()
    sleep_until(end)
    crowd.rest()
    for kind in crowd.kinds:
        kind.check_at_rest()


def play(scene, crowd, chance):
    """Gives the figures of each rest."""
    options, samples, start = scene.options, [], time.monotonic()
    crowd.start()
    scene.callback(crowd.must_rest.set)  # before the servers stop, if the run is cut short
    for number in range(1, options.rounds + 1):
        play_round(scene, crowd, number, start + 60 * options.minutes * number / options.rounds, chance)
        steady_count = sum(client.is_steady and client.session is not None for client in crowd.clients)
        samples.append({"round": number} | figures.measure(scene, steady_count))
        print(time.strftime("%T"), json.dumps(samples[-1]), flush=True)
        if number == options.rounds or len(crowd.faults) > MOST_FAULTS:
            return samples
        crowd.go_on()


def print_outcomes(crowd):
    for kind in crowd.kinds:
        print(f"\n{kind.name}")
        for act in sorted({act for name, act, _ in crowd.outcomes if name == kind.name}):
            counts = {key[2]: count for key, count in crowd.outcomes.items() if key[:2] == (kind.name, act)}
            print(f"  {act:26}", ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items())))
    print(f"\n{crowd.outcomes.total()} acts")


def judge_growth(crowd, samples):
    shown = (samples[0], samples[len(samples) // 3], samples[len(samples) // 2], samples[-1])
    print(f"\n{'round':14}", *(f"{sample['round']:14}" for sample in shown))
    for name, rate, is_too_high in figures.judge(samples):
        growth = f"{rate:+.2f} by {figures.ALLOWANCES[name].unit}"
        print(f"{name:14}", *(f"{sample[name]:14,}" for sample in shown), f"  {growth}")
        if is_too_high:
            crowd.report(f"{name} grows: {growth}")
    if figures.is_overweight(samples[-1]):
        crowd.report("the resident memory has been over 120% of --memory")


def give_up(*_):
    raise TimeoutError("the run was ended before its last round")


def main():
    options = parse_options()
    for how in (signal.SIGALRM, signal.SIGTERM):
        signal.signal(how, give_up)
    signal.alarm(int(60 * options.minutes) + OVERTIME_SECONDS)
    folder, chance = Path(tempfile.mkdtemp(prefix="soak-")), random.Random(options.seed)
    with Scene(folder, options) as scene:
        scene.start()
        print(f"the server is process {scene.server.pid}; {folder} is kept if the run fails", flush=True)
        crowd = Crowd(scene, [kind(scene) for kind in KINDS], chance)
        samples = play(scene, crowd, chance)
        print_outcomes(crowd)
        if len(samples) == options.rounds:
            judge_growth(crowd, samples)
        for kind in crowd.kinds:
            kind.check_at_end()
        server_seconds = cpu_seconds(scene.server.pid)
    ours, theirs = (
        sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    print(f"processor seconds: server {server_seconds:.0f}, clients {ours:.0f}, all {ours + theirs:.0f}")
    print(f"{len(crowd.faults)} faults")
    if crowd.faults:
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
