"""What the server holds at rest, and how fast each figure may grow."""

import contextlib
import dataclasses
import itertools
import statistics
from collections.abc import Callable

from prometheus_client.parser import text_string_to_metric_families

from harness.process import wait_until
from harness.usage import children, resident_bytes

MB = 1 << 20
# Pools keep the threads of their busiest moment, and each thread slowly fills two caches of freed memory.
THREAD_CACHE_BYTES = MB // 2


def slope(samples, name, unit):
    """The median over all pairs of samples, which a few odd ones do not move."""
    pairs = itertools.combinations(samples, 2)
    return statistics.median((b[name] - a[name]) / (b[unit] - a[unit]) for a, b in pairs)


def usual_step(samples, name, unit):
    """Leaves out the largest quarter of the steps. A pool grows in a few jumps, and a leak all the time."""
    steps = sorted((b[name] - a[name]) / (b[unit] - a[unit]) for a, b in itertools.pairwise(samples))
    return statistics.mean(steps[: len(steps) - len(steps) // 4])


@dataclasses.dataclass
class Allowance:
    """A figure may grow by `rate` for each `unit`, which is another figure, or else by `noise` in all."""

    rate: float
    unit: str
    noise: float
    find_rate: Callable = slope


ALLOWANCES = {
    "net heap": Allowance(24, "statements", noise=3 * MB),
    "peak resident": Allowance(100, "statements", noise=16 * MB),
    "budget": Allowance(1, "statements", noise=MB / 4),
    "threads": Allowance(0.25, "round", noise=4, find_rate=usual_step),
    "descriptors": Allowance(0.1, "round", noise=1),
    "children": Allowance(0, "round", noise=0),
    "links": Allowance(0.1, "round", noise=1),
    "tables": Allowance(0.25, "round", noise=4),
    "other files": Allowance(1, "statements", noise=MB),
    # These two keep weeks of the past by design.
    "journals": Allowance(400, "statements", noise=MB),
    "table files": Allowance(2000, "statements", noise=MB),
}


def scrape(server):
    """Each metric's sum over its labels; and by name and connection, those of the pools."""
    sums = {}
    for family in text_string_to_metric_families(server.request("GET", "/metrics").text):
        for name, labels, value, *_ in family.samples:
            key = (name, labels["connection"]) if "connection" in labels else name
            sums[key] = sums.get(key, 0) + int(value)
    return sums


def await_quiet(scene, steady_count):
    """Only the steady clients are left, and each source has just the links that its pool knows of."""

    def list_leftovers():
        metrics = scrape(scene.server)
        leftovers = {
            "sessions": max(metrics["headgate_sessions"] - steady_count, 0),
            "spilled bytes": metrics["headgate_spill_used_bytes"],
            "lost records": metrics["headgate_journal_lost_records_total"],
        }
        for source in scene.sources:
            busy, idle = (metrics[f"headgate_pool_{it}_links", source.connection] for it in ("busy", "idle"))
            leftovers[f"busy links to {source.catalog}"] = busy
            leftovers[f"unknown links to {source.catalog}"] = max(source.count_links() - idle - busy, 0)
        return {name: count for name, count in leftovers.items() if count}

    try:
        wait_until(lambda: not list_leftovers(), "the server to come to rest")
    except TimeoutError as error:
        raise TimeoutError(f"{error}: {list_leftovers()}") from None


def name_part(entry):
    if entry.startswith(("system.", "billing.")):
        return "journals"
    return "table files" if entry == "_headgate_tables" else "other files"


def measure_folder(data):
    sizes = {"journals": 0, "table files": 0, "other files": 0}
    for path in data.rglob("*"):
        part = name_part(path.relative_to(data).parts[0])
        with contextlib.suppress(FileNotFoundError):
            sizes[part] += path.stat().st_size if path.is_file() else 0
    return sizes | {"tables": len(list((data / "_headgate_tables").iterdir()))}


def measure(scene, steady_count):
    """The caches and most pools are emptied first, so that what is left is comparable from round to round."""
    server = scene.server
    await_quiet(scene, steady_count)
    with server.connect() as connection:
        [(statements,)] = connection.execute("SELECT sum(statement_count) FROM system.query.history")
        for source in scene.restarted:
            connection.execute(f"PAUSE CONNECTION {source.connection}")
        connection.execute("CLEAR CACHE")
        await_quiet(scene, steady_count + 1)
        metrics = scrape(server)
        figures = {
            "statements": int(statements),
            "heap": metrics["headgate_heap_used_bytes"],
            "net heap": metrics["headgate_heap_used_bytes"] - THREAD_CACHE_BYTES * metrics["process_threads"],
            "resident": metrics["process_resident_memory_bytes"],
            "peak resident": resident_bytes(server.pid, peak=True),
            "calm links opened": metrics["headgate_pool_opened_links_total", scene.calm.connection],
            "limit": metrics["headgate_memory_limit_bytes"],
            "budget": metrics["headgate_memory_used_bytes"],
            "threads": metrics["process_threads"],
            "descriptors": metrics["process_open_fds"],
            "children": len(children(server.pid)),
            "links": sum(source.count_links() for source in scene.sources),
        }
        for source in scene.restarted:
            connection.execute(f"RESUME CONNECTION {source.connection}")
    return figures | measure_folder(server.data)


def has_sanitizer(sample):
    """It has its own malloc, and reports leaks at the exit."""
    return sample["heap"] == 0


def is_overweight(sample):
    return not has_sanitizer(sample) and sample["peak resident"] > 1.2 * sample["limit"]


def judge(samples):
    """Gives each figure's rate of growth, and whether it is too high. The first third is the warm-up."""
    judged = samples[len(samples) // 3 :]
    for name, allowance in ALLOWANCES.items():
        if has_sanitizer(samples[0]) and name in ("net heap", "peak resident"):
            continue
        rate = allowance.find_rate(judged, name, allowance.unit)
        growth = rate * (judged[-1][allowance.unit] - judged[0][allowance.unit])
        yield name, rate, rate > allowance.rate and growth > allowance.noise
