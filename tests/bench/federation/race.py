"""Has the engines take turns at a query, and checks every answer that they give."""

import hashlib
import math
import pickle
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from bench import cache, tpch
from bench.federation.engine import QueryError
from bench.federation.product import Headgate

FAR_BEHIND = 2.5


@dataclass
class Query:
    name: str
    sql: str
    expected: list


class Run(NamedTuple):
    milliseconds: float
    was_stopped: bool


@dataclass
class Outcome:
    """Of one engine at one query."""

    runs: list[Run] = field(default_factory=list)
    has_failed: bool = False
    complaint: str | None = None


def with_answer(name, sql, oracle, scale):
    """The expected rows are those of PostgreSQL with all the tables. They are kept."""

    def fill(folder):
        (folder / "rows").write_bytes(pickle.dumps(oracle.query(tpch.without_catalogs(sql))))

    digest = hashlib.sha256(sql.encode()).hexdigest()[:12]
    folder = cache.cached_folder(f"federation/answers-{scale:g}", f"{name}-{digest}", fill)
    return Query(name, sql, pickle.loads((folder / "rows").read_bytes()))


def is_same(value, expected):
    return type(value) is type(expected) and str(value) == str(expected)


def is_near(value, expected):
    """Rivals divide in floating point, or keep fewer digits."""
    if isinstance(value, float):
        return math.isclose(value, expected, rel_tol=1e-9)
    if isinstance(value, Decimal):
        return abs(value - expected) < Decimal(1).scaleb(value.as_tuple().exponent)
    return str(value) == str(expected)


def difference(rows, expected, agree):
    """The rows are compared in sorted order, since the queries leave the order of ties open."""
    if len(rows) != len(expected):
        return f"{len(rows)} rows, not {len(expected)}"
    for row, expected_row in zip(sorted(map(tuple, rows)), sorted(expected), strict=True):
        if len(row) != len(expected_row) or not all(map(agree, row, expected_row)):
            return f"{row}, not {expected_row}"
    return None


def take_turn(engine, query, seconds, outcome):
    """A run that is stopped counts as the time it was given."""
    if outcome.has_failed:
        return
    try:
        milliseconds, rows = engine.run(query, seconds)
        agree = is_same if isinstance(engine, Headgate) else is_near
        outcome.complaint = outcome.complaint or difference(rows, query.expected, agree)
        outcome.runs.append(Run(milliseconds, was_stopped=False))
    except TimeoutError:
        outcome.runs.append(Run(seconds * 1000, was_stopped=True))
        engine.setting.links[0].wait_until_idle()
    except QueryError as failure:
        outcome.has_failed, outcome.complaint = True, str(failure)
    engine.settle()


def contenders(engines, outcomes):
    """Leaves out the rivals that are too far behind another for more runs to matter."""
    rivals = [engine for engine in engines if engine.is_rival and outcomes[engine.name].runs]
    times = {engine: min(outcomes[engine.name].runs).milliseconds for engine in rivals}
    return [
        engine
        for engine in engines
        if engine not in times or times[engine] <= FAR_BEHIND * min(times.values())
    ]


def race_in_full(engines, query, repeats, limit):
    """Returns each engine's Outcome by name, without the warm-ups."""
    outcomes = {engine.name: Outcome() for engine in engines}
    for engine in engines:
        for _ in range(engine.warm_ups):
            take_turn(engine, query, limit, outcomes[engine.name])
        outcomes[engine.name].runs.clear()
    for _ in range(repeats):
        for engine in engines:
            take_turn(engine, query, limit, outcomes[engine.name])
        engines = contenders(engines, outcomes)
    return outcomes


def race_to_a_verdict(engines, query, runs, limit, patience):
    """The same with no warm-up. Headgate is first, and the others get `patience` times its best time."""
    outcomes = {engine.name: Outcome() for engine in engines}
    headgate, *rivals = engines
    ours = outcomes[headgate.name]
    for _ in range(runs):
        take_turn(headgate, query, limit, ours)
        seconds = min([limit, *(run.milliseconds / 1000 * patience for run in ours.runs)])
        for engine in rivals:
            take_turn(engine, query, seconds, outcomes[engine.name])
    return outcomes
