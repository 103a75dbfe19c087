"""How a statement's cost grows with its size: at a usual size, and at ten and a hundred times that.

    .venv/bin/python tests/bench/scaling.py [--scale N] [CASE ...]

Each figure is from a new server: its processor time for the statement, and how far the statement raised
its peak memory. Every answer is checked. --scale runs that one multiple of the usual size. The cases are
in shapes/.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import psycopg

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench.shapes import ROW_COUNT, columns, expressions, relations, statements, write_table
from harness.headgate import HeadgateServer
from harness.usage import cpu_seconds, resident_bytes

RUNS = 3  # the quickest counts, since one fresh huge page can take longer than a small case
MEGABYTE = 1 << 20
CAPS = ("prlimit", f"--data={4096 * MEGABYTE}", "--cpu=60")
CASES = {
    name: case
    for module in (expressions, columns, relations, statements)
    for name, case in vars(module).items()
    if hasattr(case, "usual_size")
}


def last_rows(cursor):
    while cursor.nextset():
        pass
    return cursor.fetchall()


def measure(case, size):
    """Seconds of processor time, and bytes."""
    with tempfile.TemporaryDirectory() as name, HeadgateServer(Path(name), launcher=CAPS) as server:
        write_table(server, "numbers", {"n": range(ROW_COUNT)})
        trial = case(server, size)
        with server.connect() as connection:
            connection.execute("SELECT max(n) FROM numbers")
            Path(f"/proc/{server.pid}/clear_refs").write_text("5")  # the peak starts again from here
            seconds, memory = cpu_seconds(server.pid), resident_bytes(server.pid)
            rows = last_rows(connection.execute(trial.sql, trial.parameters))
            seconds = cpu_seconds(server.pid) - seconds
            memory = resident_bytes(server.pid, peak=True) - memory
        assert rows == [trial.expected], f"{case.__name__} at {size} gave a wrong answer"
        return seconds, max(memory, MEGABYTE)


def report(case, scales):
    cells, before = [], None
    for scale in scales:
        try:
            seconds, memory = min(measure(case, case.usual_size * scale) for _ in range(RUNS))
        except psycopg.Error as error:
            cells.append(f"error {error.sqlstate}")
            break
        growth = f" (×{seconds / before[0]:.0f}, ×{memory / before[1]:.0f})" if before else ""
        cells.append(f"{1000 * seconds:,.1f} ms, {memory / MEGABYTE:,.0f} MB{growth}")
        before = seconds, memory
    print(f"| `{case.__name__}` | {case.usual_size:,} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    arguments = parser.parse_args()
    for name in arguments.cases or CASES:
        report(CASES[name], [arguments.scale] if arguments.scale else [1, 10, 100])


if __name__ == "__main__":
    main()
