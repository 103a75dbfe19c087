"""Prints a race's times, and whether Headgate meets its targets."""

from statistics import geometric_mean

from bench import engines

# How many times as fast as the second engine the first should be, by geometric mean.
TARGETS = {
    ("warm", "duckdb"): 2.5,
    ("warm", "tables"): 1.5,
    ("off", "duckdb"): 1.2,
    ("first", "duckdb"): 1.0,
    ("warm", "single"): 1.8,
}
TPCDS_TARGETS = {("warm", "duckdb"): 2.0, ("warm", "tables"): 1.2}
TARGETS_UNDER_A_LIMIT = {("warm", "duckdb"): 1.0}
UNTARGETED = [("avx2", "duckdb"), ("avx2", "tables"), ("warm", "avx2")] + [
    (ours, rival) for rival in engines.PACKAGES for ours in ("warm", "off")
]
MOST_TIMES_SLOWER = 1.2  # than DuckDB on Parquet, at any one query
MOST_MEMORY_OVER_LIMIT = 1.2
MEBIBYTE = 1 << 20


def verdict(target, is_met):
    return f"; target {target}: {'met' if is_met else 'MISSED'}"


def print_times(query_names, results):
    def line(label, cells):
        print(f"{label:<16}" + "".join(f"{cell:>12}" for cell in cells))

    def figures(label, values):
        line(label, ["-" if value is None else f"{value:.1f}" for value in values])

    times = [result.milliseconds for result in results.values()]
    line("ms", results)
    for name in query_names:
        figures(name, [each.get(name) for each in times])
    for label, summary in (("total", sum), ("geometric mean", geometric_mean)):
        figures(label, [summary(each.values()) if len(each) == len(query_names) else None for each in times])
    line("peak MB", [result.peak_bytes // MEBIBYTE for result in results.values()])


def speedups(ours, theirs):
    """For each query that both answered."""
    both = [name for name in ours.milliseconds if name in theirs.milliseconds]
    return {name: theirs.milliseconds[name] / ours.milliseconds[name] for name in both}


def print_comparison(pair, ratios, target):
    worst = min(ratios, key=ratios.get)
    mean = geometric_mean(ratios.values())
    line = f"{pair[0]:<6} against {pair[1]:<11}{mean:6.2f} times as fast over {len(ratios)} queries"
    line += f", at worst {ratios[worst]:.2f} ({worst})"
    print(line + (verdict(target, mean >= target) if target else ""))


def print_slow_queries(ratios):
    slow = [f"{query} {1 / ratio:.2f}" for query, ratio in ratios.items() if 1 / ratio > MOST_TIMES_SLOWER]
    line = f"{'':<7}over {MOST_TIMES_SLOWER} times slower: {', '.join(slow) or 'none'}"
    print(line + verdict("none", not slow))


def print_targets(options, results):
    targets = TARGETS | (TPCDS_TARGETS if options.suite == "tpcds" else {})
    if options.memory:
        targets = dict.fromkeys(targets) | TARGETS_UNDER_A_LIMIT
    for pair, target in (targets | dict.fromkeys(UNTARGETED)).items():
        if set(pair) <= set(results) and (ratios := speedups(*(results[name] for name in pair))):
            print_comparison(pair, ratios, target)
            if target and pair[1] == "duckdb" and not options.memory:
                print_slow_queries(ratios)
    if options.memory and "warm" in results:
        share = results["warm"].peak_bytes / (options.memory * MEBIBYTE)
        is_met = share <= MOST_MEMORY_OVER_LIMIT
        print(f"peak resident memory {share:.2f} times the limit" + verdict(MOST_MEMORY_OVER_LIMIT, is_met))


def print_complaints(results):
    for name, result in results.items():
        for query, complaint in result.complaints.items():
            text = complaint if name in engines.HEADGATES else " ".join(complaint.split())[:90]
            print(f"{name} failed at {query}: {text}")
