"""Prints a suite's table, a line at a time, and compares it with the targets."""

import statistics

from bench.federation.by_hand import ByHand
from bench.federation.product import Headgate

MEAN_SPEEDUP = 2.5
RIVAL_RATIO = 1.1
HAND_RATIO = 1.25
HAND_MILLISECONDS = 2
LEGEND = "Times are in ms.  >: stopped then, and counted as that.  !: the answer is not PostgreSQL's."


def print_line(label, cells):
    print(f"{label:<15}" + "".join(f"{cell:>12}" for cell in cells), flush=True)


def print_target(target, misses):
    print(f"  {target}: {'MISSED, ' + ', '.join(misses) if misses else 'met'}")


class Table:
    """`summarize` picks the Run that counts, of an engine's runs of a query."""

    def __init__(self, title, engines, summarize):
        self.summarize = summarize
        self.engines = [engine.name for engine in engines]
        self.rivals = [engine.name for engine in engines if engine.is_rival]
        self.bars = ["best rival"] * bool(self.rivals) + [ByHand.name] * (ByHand.name in self.engines)
        self.lines = {}
        self.complaints = []
        print(f"\n{title}")
        print_line("query", [*self.engines, *(f"/{bar.lower()}" for bar in self.bars)])

    def ratios(self, times):
        return [f"{times[Headgate.name] / times[bar]:.2f}" if bar in times else "" for bar in self.bars]

    def add(self, query, outcomes):
        times, cells = {}, []
        for name, outcome in outcomes.items():
            if outcome.complaint:
                self.complaints.append((name, f"{name}, {query.name}: {outcome.complaint}"))
            if outcome.has_failed:
                cells.append("failed")
                continue
            times[name], was_stopped = self.summarize(outcome.runs)
            cells.append(f"{'!' * bool(outcome.complaint)}{'>' * was_stopped}{times[name]:.1f}")
        if rival_times := [times[name] for name in self.rivals if name in times]:
            times["best rival"] = min(rival_times)
        if Headgate.name in times:
            self.lines[query.name] = times
            cells += self.ratios(times)
        print_line(query.name, cells)

    def overall(self, combine):
        """For the columns that have a time on every line."""
        lines = self.lines.values()
        complete = [name for name in [*self.engines, *self.bars] if all(name in times for times in lines)]
        return {name: combine([times[name] for times in lines]) for name in complete if lines}

    def finish(self):
        for label, combine in (("total", sum), ("geometric mean", statistics.geometric_mean)):
            times = self.overall(combine)
            cells = [f"{times[name]:.1f}" if name in times else "" for name in self.engines]
            print_line(label, cells + self.ratios(times))
        for _, complaint in self.complaints:
            print(f"  {complaint}")

    def slower_than(self, bar, ratio, margin=0):
        return [
            name
            for name, times in self.lines.items()
            if bar in times and times[Headgate.name] > max(times[bar] * ratio, times[bar] + margin)
        ]

    def print_mean_target(self, speedup):
        means = self.overall(statistics.geometric_mean)
        if "best rival" in means:
            reached = means["best rival"] / means[Headgate.name]
            verdict = "met" if reached >= speedup else "MISSED"
            print(
                f"  Geometric mean at least {speedup} times the best rivals' speed: {verdict}, {reached:.2f}"
            )

    def print_federated_targets(self):
        self.print_mean_target(MEAN_SPEEDUP)
        if self.rivals:
            print_target(
                f"No query over {RIVAL_RATIO} times its best rival",
                self.slower_than("best rival", RIVAL_RATIO),
            )
        if ByHand.name in self.engines:
            misses = self.slower_than(ByHand.name, HAND_RATIO, HAND_MILLISECONDS)
            print_target(
                f"Each within {HAND_RATIO} times or {HAND_MILLISECONDS} ms of the fragments by hand", misses
            )

    def print_tpch_targets(self):
        self.print_mean_target(1)
        if self.rivals:
            print_target("No query slower than its best rival", self.slower_than("best rival", 1))

    def faults(self):
        """A rival's wrong answer is only marked."""
        return [complaint for name, complaint in self.complaints if name not in self.rivals]
