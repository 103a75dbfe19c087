"""Has the engines take turns at a query, and checks every answer that they give."""

import hashlib
import math
import pickle
from dataclasses import dataclass, field
from decimal import Decimal

from bench import cache, tpch
from bench.federation.engine import QueryError


@dataclass
class Query:
    name: str
    sql: str
    expected: list


@dataclass
class Outcome:
    """Of one engine at one query."""

    times: list[float] = field(default_factory=list)
    was_stopped: bool = False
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


def take_turn(engine, query, seconds, outcome, agree):
    """A run that is stopped counts as the time it was given."""
    try:
        milliseconds, rows = engine.run(query, seconds)
        outcome.complaint = outcome.complaint or difference(rows, query.expected, agree)
        outcome.times.append(milliseconds)
        outcome.was_stopped = False
    except TimeoutError:
        outcome.times.append(seconds * 1000)
        outcome.was_stopped = True
        engine.setting.links[0].wait_until_idle()
    except QueryError as failure:
        outcome.has_failed, outcome.complaint = True, str(failure)
    engine.settle()


def race(engines, query, rounds, limit, patience=math.inf):
    """Returns each engine's Outcome by name. Headgate is first; the rest get `patience` times as long."""
    outcomes = {engine.name: Outcome() for engine in engines}
    headgate, *others = engines
    ours = outcomes[headgate.name]
    for number in range(rounds):
        take_turn(headgate, query, limit, ours, is_same)
        seconds = limit if ours.has_failed else min(limit, ours.times[-1] / 1000 * patience)
        for engine in others:
            outcome = outcomes[engine.name]
            is_hopeless = outcome.has_failed or (outcome.was_stopped and number > 1)
            if not is_hopeless:
                take_turn(engine, query, seconds, outcome, is_near)
    return outcomes
