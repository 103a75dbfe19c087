"""One seed's run: a new server and tables, SQLsmith's statements, and the variants of some."""

import random
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field

from fuzz.sqlsmith import replay, tables
from fuzz.sqlsmith.relay import run_sqlsmith
from fuzz.sqlsmith.session import HANG, Session
from fuzz.sqlsmith.shrinking import shrink

SETTINGS = [
    "optimizer = on",
    "pushdown_costing = off",
    "optimizer = off",
    "batch_rows = 3",
    "spill_threshold = 1",
]
# SQLsmith calls whatever is in pg_proc and returns no set. A function that has an effect is volatile. These
# are known to touch nothing but the server's own sessions, and the run does not start if there is another.
HARMLESS = """clock_timestamp|current_query|gen_random_uuid|random|timeofday|set_config|pg_reload_conf
    |pg_(try_)?advisory_.*|pg_sleep.*|pg_(cancel|terminate)_backend|pg_export_snapshot|pg_current_.*|txid_.*"""
UNKNOWN_EFFECTS = f"""SELECT proname FROM pg_proc
    WHERE pronamespace <> 'public'::regnamespace AND provolatile = 'v' AND NOT proretset
    AND proname !~ '(?x)^({HARMLESS})$'"""
SHRUNK_PER_KIND = 2


@dataclass
class Tally:
    sqlstates: Counter = field(default_factory=Counter)  # of SQLsmith's own statements; None is success
    errors: Counter = field(default_factory=Counter)
    counts: Counter = field(default_factory=Counter)
    findings: Counter = field(default_factory=Counter)

    def add(self, outcome):
        self.sqlstates[outcome.sqlstate] += 1
        self.counts["gave rows"] += any(kind == "D" for kind, _ in outcome.replies)
        if outcome.sqlstate:
            self.errors[outcome.kind()] += 1

    def __add__(self, other):
        return Tally(**{name: counts + getattr(other, name) for name, counts in vars(self).items()})

    def report(self, error_count):
        total = self.sqlstates.total()
        by_sqlstate = ", ".join(f"{code} {count}" for code, count in self.sqlstates.most_common() if code)
        return "\n".join(
            [
                *(f"{count:>7}  {kind}" for kind, count in self.errors.most_common(error_count)),
                f"By SQLSTATE: {by_sqlstate}",
                f"{total} statements: {self.sqlstates[None] / total:.1%} ran, "
                f"{self.counts['gave rows'] / total:.1%} gave rows",
                f"{self.counts['variants']} variants: {self.counts['compared']} compared with PostgreSQL",
                *(f"FOUND {count} times: {kind}" for kind, count in self.findings.items()),
                f"{sum(self.findings.values())} findings",
            ]
        )


class Round:
    """The seed decides the tables, the user, the setting, and whether SQLsmith uses the system catalogs."""

    def __init__(self, seed, headgate, oracle, tally):
        self.seed = seed
        self.random = random.Random(seed)
        self.headgate = headgate
        self.oracle = oracle
        self.tally = tally
        self.setting = SETTINGS[seed % len(SETTINGS)]
        self.uses_catalogs = seed % 4 == 0
        self.session = None

    def set_up(self, postgres, mariadb, directory):
        tables.create_foreign_tables(self.random, self.headgate, self.oracle, postgres, mariadb, directory)
        with self.headgate.connect() as connection:
            temporary = tables.create_own_tables(self.random, connection, self.oracle, directory)
            views = tables.VIEWS.format(mariadb=mariadb.dbname)
            connection.execute(views)
            self.oracle.execute(replay.in_oracle(views))
            tables.guard_tables(connection, self.oracle)
            reader = tables.create_reader(self.headgate, connection)
        self.oracle.execute("ANALYZE; SET statement_timeout = '1s'")
        unknown = self.headgate.query(UNKNOWN_EFFECTS)
        assert not unknown, f"make sure that these reach nothing outside the test's servers: {unknown}"
        setup = f"{temporary}; SET {self.setting}"
        self.session = Session(self.headgate, reader if self.seed % 3 == 0 else self.headgate, setup)

    def run(self, count, variant_share):
        result_types = dict(self.headgate.query(replay.RESULT_TYPES))
        suspects, variants = [], []
        with closing(self.session):
            for sql, outcome in run_sqlsmith(self.session, self.seed, count, self.uses_catalogs):
                self.tally.add(outcome)
                if outcome.is_fault(sql):
                    suspects.append((sql, outcome))
                elif not self.uses_catalogs and self.random.random() < variant_share:
                    variants.append(replay.make_variant(sql, self.random, result_types))
            for sql, outcome in suspects:
                self.report_fault(sql, outcome)
            for sql in variants:
                self.check_variant(sql)

    def check_variant(self, sql):
        outcome = self.session.try_out(sql)
        self.tally.counts["variants"] += 1
        if outcome.is_fault(sql):
            self.report_fault(sql, outcome)
        elif (difference := replay.difference(sql, outcome, self.oracle)) is not None:
            self.tally.counts["compared"] += 1
            if difference:
                self.report(sql, difference, self.difference_in)

    def difference_in(self, sql):
        return replay.difference(sql, self.session.try_out(sql), self.oracle) or ""

    def report_fault(self, sql, outcome):
        def fault_in(other):
            again = self.session.try_out(other)
            return f"{again.kind()}: {again}" if again.is_fault(other) else ""

        self.report(sql, f"{outcome.kind()}: {outcome}", fault_in)

    def report(self, sql, symptom, symptom_of):
        """A symptom is a text that starts with its kind and a colon."""
        kind = symptom.partition(":")[0]
        self.tally.findings[kind] += 1
        if self.tally.findings[kind] > SHRUNK_PER_KIND:
            return
        if not kind.startswith(HANG) and symptom_of(sql).startswith(kind):
            sql = shrink(sql, lambda shorter: symptom_of(shorter).startswith(kind))
            symptom = symptom_of(sql) or symptom
        print(
            f"Seed {self.seed}, as {self.session.user.user}, {self.setting}\n{sql}\n{symptom}\n", flush=True
        )
