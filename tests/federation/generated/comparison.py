"""Runs each random query in every way, judges the answers, and counts what the sources were sent."""

import random
import re
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from differential.typed.statement import TIMED_OUT, ask, described_columns
from federation.generated.choices import shrink
from federation.generated.policies import guard_catalogs
from federation.generated.queries import QueryGenerator
from federation.generated.tables import ROW_COUNTS, create_catalogs

ORACLE, LOCAL, PUSHING = "PostgreSQL", "off", ["by cost", "all"]
SETTINGS = {LOCAL: "pushdown = off", "by cost": "pushdown = on", "all": "pushdown_costing = off"}
ZONES = ["UTC", "America/New_York", "Asia/Kolkata"]
ERRORS_OF_DATA = ("21", "22")
EXPLAINED_SHARE = 0.05
KEPT_SHARE_OF_EMPTY = 0.25  # a query without rows proves little
SHRUNK_PER_SYMPTOM = 3  # and seed
# What shows in a fragment's SQL that an operator went to the source.
SIGNS = {
    "filter": r" WHERE ",
    "join": r" JOIN ",
    "outer": r" (LEFT|RIGHT|FULL) JOIN ",
    "subquery": r"EXISTS \(|(IN|ANY|ALL) \(SELECT",
    "aggregate": r"(?i)GROUP BY|\b(count|sum|min|max)\(",
    "window": r" OVER \(",
    "set": r" (UNION|INTERSECT|EXCEPT) ",
    "sort": r" ORDER BY ",
    "limit": r" (LIMIT|OFFSET|FETCH) ",
}
KEYS_SIGN = r"Remote Keys: [^\0]*\d (key|range)"


@dataclass
class Tally:
    outcomes: Counter = field(default_factory=Counter)
    differences: list = field(default_factory=list)
    sent: Counter = field(
        default_factory=Counter
    )  # by setting, catalog and operator; None counts the queries

    def merge(self, other):
        self.outcomes += other.outcomes
        self.differences += other.differences
        self.sent += other.sent

    def share(self, outcome):
        return self.outcomes[outcome] / self.outcomes.total()

    def add_plan(self, setting, plan):
        found = set()
        for scan in plan.split("Foreign Scan")[1:]:
            catalog, sql = re.search(r"Source: \W*(\w+).*?Remote SQL: ([^\0]*)", scan, re.DOTALL).groups()
            found |= {(catalog, name) for name, sign in SIGNS.items() if re.search(sign, sql)}
            found |= {(catalog, None), (catalog, "keys" if re.search(KEYS_SIGN, scan) else None)}
        self.sent.update((setting, *pair) for pair in found)

    def report(self):
        operators = [*SIGNS, "keys"]
        lines = [
            *sorted(self.differences, key=len),
            "Of the explained queries that read a source, it was sent:",
        ]
        lines.append(f"{'pushdown, source':<17}{'queries':>8}" + "".join(f"{name:>10}" for name in operators))
        for setting, catalog in sorted({key[:2] for key in self.sent}):
            total = self.sent[setting, catalog, None]
            shares = "".join(f"{self.sent[setting, catalog, name] / total:>10.0%}" for name in operators)
            lines.append(f"{setting + ', ' + catalog:<17}{total:>8}{shares}")
        lines.append(
            f"{self.outcomes.total()} queries: {self.outcomes['different']} differ, {self.share('rows'):.1%} "
            f"return rows, {self.share('empty'):.1%} return none, {self.share('error'):.1%} fail everywhere, "
            f"{self.outcomes['open']} fail only under some plans"
        )
        return "\n".join(lines)


def is_error_of_data(answer):
    return str(answer.sqlstate).startswith(ERRORS_OF_DATA) or "cannot convert" in answer.message


def agree(query, ours, theirs):
    if ours.sqlstate or theirs.sqlstate:
        is_open = query.can_fail and not query.must_fail_alike
        return ours.sqlstate == theirs.sqlstate or (
            is_open and all(is_error_of_data(answer) or not answer.sqlstate for answer in (ours, theirs))
        )
    if ours.columns != theirs.columns:
        return False
    return ours.rows == theirs.rows or (not query.is_ordered and Counter(ours.rows) == Counter(theirs.rows))


def dissenters(query, answers):
    """The settings whose answer is wrong. A source must raise no error that the query lacks without it."""
    is_sound = not answers[ORACLE].sqlstate and not answers[LOCAL].sqlstate
    return [
        setting
        for setting in SETTINGS
        if not agree(query, answers[setting], answers[ORACLE])
        or (answers[ORACLE].sqlstate and not answers[LOCAL].sqlstate)
        and not agree(query, answers[setting], answers[LOCAL])
        or (is_sound and answers[setting].message.startswith('catalog "'))
    ]


def outcome_of(answers):
    failures = sum(bool(answer.sqlstate) for answer in answers.values())
    if failures:
        return "error" if failures == len(answers) else "open"
    return "rows" if answers[ORACLE].rows else "empty"


def contrast(ours, theirs):
    """What one answer has that the other lacks."""
    if ours.sqlstate or theirs.sqlstate or ours.columns != theirs.columns:
        return str(ours)
    extra = list((Counter(ours.rows) - Counter(theirs.rows)).elements())
    return f"{len(ours.rows)} rows, " + (f"only here {extra[:6]}" if extra else f"first {ours.rows[:6]}")


class Comparer:
    """`sessions` has one for the oracle, and one for each of SETTINGS."""

    def __init__(self, catalogs, sessions):
        self.catalogs = catalogs
        self.sessions = sessions

    def answers(self, query, may_be_empty=True):
        """None if PostgreSQL has no answer: it plans only some full joins."""
        oracle, sql = self.sessions[ORACLE], query.sql
        for catalog in self.catalogs:
            sql = sql.replace(catalog.prefix, f"{catalog.name}_")
        expected = ask(oracle, sql)
        if expected.sqlstate == TIMED_OUT or expected.message.startswith("FULL JOIN is only"):
            return None
        if not (expected.rows or expected.sqlstate or may_be_empty):
            return None
        answers = {setting: ask(self.sessions[setting], query.sql) for setting in SETTINGS}
        if expected.columns and answers[LOCAL].columns != expected.columns:
            expected.columns = described_columns(oracle, sql)
        sqlstates = {answer.sqlstate for answer in answers.values()}
        if query.must_fail_alike and expected.sqlstate and sqlstates != {expected.sqlstate}:
            # Rows can fail in different ways, and any of them may come first.
            possible = self.errors_of_single_rows(sql)
            answers = {key: expected if it.sqlstate in possible else it for key, it in answers.items()}
        return answers | {ORACLE: expected}

    def errors_of_single_rows(self, sql):
        ids = range(1, max(ROW_COUNTS.values()) + 1)
        queries = (
            re.sub(r"FROM (\w+) t1\b", rf"FROM (SELECT * FROM \1 WHERE id = {id} OFFSET 0) t1", sql)
            for id in ids
        )
        return {ask(self.sessions[ORACLE], query).sqlstate for query in queries} - {None}

    def plan(self, setting, query, options="ANALYZE, TIMING off"):
        return "\0".join(
            row[0] for row in ask(self.sessions[setting], f"EXPLAIN ({options}) {query.sql}").rows
        )

    def shrunk(self, query, setting, sqlstate):
        def is_wrong(candidate):
            answers = self.answers(candidate)
            return (
                answers
                and setting in dissenters(candidate, answers)
                and answers[setting].sqlstate == sqlstate
            )

        return shrink(
            query.choices, lambda script: QueryGenerator(self.catalogs, script=script).statement(), is_wrong
        )

    def describe(self, query, answers):
        setting = dissenters(query, answers)[0]
        small = self.shrunk(query, setting, answers[setting].sqlstate)
        if (again := self.answers(small)) and setting in dissenters(small, again):
            query, answers = small, again
        lines = [
            query.sql,
            f"wrong with pushdown: {', '.join(dissenters(query, answers))}",
            f"Headgate:   {contrast(answers[setting], answers[ORACLE])}",
            f"PostgreSQL: {contrast(answers[ORACLE], answers[setting])}",
            *re.findall(r"Remote SQL: [^\0]*", self.plan(setting, query, "COSTS off") * (setting != LOCAL)),
        ]
        return "\n    ".join(re.sub("m{100,}", "m…m", line) for line in lines)


@contextmanager
def open_comparer(source, zone, headgate, postgres, mariadb, directory, has_policies=False):
    """Over tables drawn from the random `source`, in new databases of the two servers."""
    with ExitStack() as stack:
        oracle = stack.enter_context(postgres.create_database().connect())
        databases = postgres.create_database(), mariadb.create_database()
        catalogs = create_catalogs(source, headgate, oracle, *databases, directory)
        reader = guard_catalogs(source, headgate, oracle, catalogs) if has_policies else headgate
        oracle.execute(f"SET TimeZone = '{zone}'; SET statement_timeout = '2s'")
        sessions = {name: stack.enter_context(reader.connect()) for name in SETTINGS}
        for name, session in sessions.items():
            session.execute(f"SET TimeZone = '{zone}'; SET statement_timeout = '30s'; SET {SETTINGS[name]}")
        yield Comparer(catalogs, sessions | {ORACLE: oracle})


def compare(
    seed, count, headgate, postgres, mariadb, directory, explained_share=EXPLAINED_SHARE, has_policies=False
):
    """Gives the tally of `count` queries. The seed decides them all."""
    source, tally, symptoms = random.Random(seed), Tally(), Counter()
    zone = ZONES[seed % len(ZONES)]
    with open_comparer(source, zone, headgate, postgres, mariadb, directory, has_policies) as comparer:
        while tally.outcomes.total() < count:
            query = QueryGenerator(comparer.catalogs, source).statement()
            is_explained = source.random() < explained_share
            if not (answers := comparer.answers(query, source.random() < KEPT_SHARE_OF_EMPTY)):
                continue
            is_wrong = dissenters(query, answers)
            tally.outcomes["different" if is_wrong else outcome_of(answers)] += 1
            symptom = is_wrong and (is_wrong[0], answers[is_wrong[0]].sqlstate)
            symptoms.update([symptom] if is_wrong else [])
            if is_wrong and symptoms[symptom] <= SHRUNK_PER_SYMPTOM:
                tally.differences.append(f"{comparer.describe(query, answers)}\n    seed {seed}, {zone}")
            for setting in PUSHING * is_explained:
                tally.add_plan(setting, comparer.plan(setting, query))
    return tally
