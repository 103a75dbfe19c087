"""Times each engine at each query, one engine after another, and checks the answers."""

import contextlib
import functools
import hashlib
import pickle
import sys
import time
from dataclasses import dataclass, field

from bench import answers, cache, engines, sources
from harness import usage

# A query is run at least twice, and then no more once its runs have taken this long.
ENOUGH_MILLISECONDS = 500


@dataclass(frozen=True)
class Query:
    name: str
    sql: str
    columns: list
    rows: list  # DuckDB's, with ties broken by the columns


@dataclass
class Result:
    """Of one engine. A query that it failed at has a complaint, and no time."""

    milliseconds: dict = field(default_factory=dict)
    complaints: dict = field(default_factory=dict)
    peak_bytes: int = 0


def with_answers(texts, files, threads):
    """The queries, with DuckDB's answers, which are kept for later runs."""
    connect = functools.cache(lambda: sources.open_duckdb(files, threads))

    def answer(sql):
        def fill(folder):
            columns = connect().sql(sql).columns
            rows = answers.ask_duckdb(connect(), answers.totally_ordered(sql, len(columns)))
            (folder / "answer").write_bytes(pickle.dumps((columns, rows)))

        folder = cache.derived_folder(files, f"answers/{hashlib.sha256(sql.encode()).hexdigest()[:16]}", fill)
        return pickle.loads((folder / "answer").read_bytes())

    return [Query(name, sql, *answer(sql)) for name, sql in texts.items()]


def difference(headgate, query, rows):
    """How rows that Headgate gave are wrong, or None. They may differ from DuckDB's by ties alone: then the
    columns that order them must agree, and so must the whole answer once the ties are broken."""
    positions = answers.ordering_columns(query.sql, query.columns)

    def compare(actual, expected):
        return answers.difference(
            query.name, answers.as_text(actual), expected, "round(" in query.sql.lower()
        )

    def keys_of(rows):
        return [["ordered by", *(row[at] for at in positions)] for row in rows]

    if compare(rows, query.rows) is None:
        return None
    without_ties = answers.totally_ordered(query.sql, len(query.columns))
    return compare(keys_of(rows), keys_of(query.rows)) or compare(headgate.run(without_ties)[1], query.rows)


def run_once(engine, query, by_cpu):
    before = usage.cpu_seconds(engine.pid)
    milliseconds, answer = engine.run(query.sql)
    return ((usage.cpu_seconds(engine.pid) - before) * 1000 if by_cpu else milliseconds), answer


def time_query(engine, query, options):
    """The fastest run's milliseconds. Raises QueryError if the last run's answer is wrong."""
    is_headgate = isinstance(engine, engines.Headgate)
    is_cold = is_headgate and engine.is_cold
    times = []
    while len(times) < options.repeats and (
        len(times) < (1 if is_cold else 2) or sum(times) < ENOUGH_MILLISECONDS
    ):
        if is_cold:
            engine.restart()
        milliseconds, answer = run_once(engine, query, options.cpu)
        times.append(milliseconds)
    if is_headgate and (found := difference(engine, query, answer)):
        raise engines.QueryError(found)
    if not is_headgate and answer != len(query.rows):
        raise engines.QueryError(f"{answer} rows, not {len(query.rows)}")
    return min(times)


def warm_up(headgate, queries):
    """Gives the cache the whole workload to hold, not just the query that is being timed."""
    for query in queries:
        with contextlib.suppress(engines.QueryError):
            headgate.run(query.sql)


def time_engine(name, setting, queries, options):
    result = Result()
    started = time.monotonic()
    with engines.create(name, setting) as engine:
        if isinstance(engine, engines.Headgate) and engine.uses_cache and not engine.is_cold:
            warm_up(engine, queries)
        for query in queries:
            try:
                result.milliseconds[query.name] = time_query(engine, query, options)
            except engines.QueryError as failure:
                result.complaints[query.name] = str(failure)
        result.peak_bytes = engine.peak_bytes
    print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr, flush=True)
    return result
