"""Strings that repeat are kept as codes of one lexicon for all of a table's files, and grouped as such."""

import random

import duckdb
import pytest
from lake_files import write_settled

ROWS_PER_FILE = 90_000
RUNS = 3

GROUPINGS = [
    "SELECT page, count(*) FROM {t} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 50",
    "SELECT kind, count(DISTINCT page), min(page) FROM {t} GROUP BY 1 ORDER BY 1",
    "SELECT kind, page, sum(n) FROM {t} WHERE n % 97 = 0 GROUP BY ROLLUP (1, 2) ORDER BY 1, 2, 3",
    """SELECT b.page, count(*) FROM {t} a LEFT JOIN (SELECT * FROM {t} WHERE n < 999) b ON a.n % 2000 = b.n
       GROUP BY 1 ORDER BY 1""",
    "SELECT page, count(*) FROM (SELECT * FROM {t} ORDER BY n DESC, page LIMIT 500) s GROUP BY 1 ORDER BY 1",
]
FUNCTIONS = [
    "SELECT upper(substr(page, 20, 2)), count(*), sum(length(page)) FROM {t} GROUP BY 1 ORDER BY 1",
    "SELECT count(*) FROM {t} WHERE page LIKE '%/7%' OR page IS NULL",
    "SELECT nullif(kind, 'a') = 'b', coalesce(kind, 'none'), count(*) FROM {t} GROUP BY 1, 2 ORDER BY 1, 2",
    "SELECT kind = 'b', kind <> '', kind = '1', kind <> 'c', count(*) FROM {t} GROUP BY ALL ORDER BY 1, 2, 3",
    # Other entries of the lexicon are no numbers.
    "SELECT sum(CASE WHEN n % 5 = 3 THEN kind::integer END) FROM {t}",
    "SELECT note, count(*) FROM {t} GROUP BY 1 ORDER BY 1 LIMIT 5",
]


def write_part(path, seed, **options):
    chance = random.Random(seed)
    numbers = range(seed * ROWS_PER_FILE, (seed + 1) * ROWS_PER_FILE)
    pages = (f"https://example.org/{int(chance.paretovariate(0.3)) % 50_000}/é{seed % 2}" for _ in numbers)
    columns = {
        "n": numbers,
        "page": [None if chance.random() < 0.05 else page for page in pages],
        "kind": [["a", "b", None, str(seed), ""][n % 5] for n in numbers],
        "note": [f"a note that is like no other, {n}" for n in numbers],
    }
    write_settled(path, columns, **options)


@pytest.fixture
def folder(tmp_path):
    write_part(tmp_path / "0.parquet", 0)
    write_part(tmp_path / "1.parquet", 1, use_dictionary=False, row_group_size=40_000)
    return tmp_path


def check(server, folder, queries):
    """Gives each query's last plan."""
    oracle = duckdb.connect(config={"default_null_order": "nulls_last_on_asc_first_on_desc"})
    plans = []
    with server.connect() as session:
        for query in queries:
            expected = oracle.sql(query.format(t=f"read_parquet('{folder}/**/*.parquet')")).fetchall()
            sql = query.format(t=f"read_files('{folder}')")
            for _ in range(RUNS):
                assert session.execute(sql).fetchall() == expected, query
            plans.append("\n".join(line for (line,) in session.execute(f"EXPLAIN {sql}")))
    return plans


def test_groupings_use_codes(module_headgate, folder):
    for plan in check(module_headgate, folder, GROUPINGS):
        assert "code_of(" in plan


def test_functions_of_coded_strings(module_headgate, folder):
    *_, of_unique_strings = check(module_headgate, folder, FUNCTIONS)
    assert "code_of(" not in of_unique_strings


def test_workers_share_a_functions_results(start_headgate, tmp_path):
    """The lexicon grows under the first run, and every worker meets most of its entries."""
    chance = random.Random(2)
    pages = [None if n % 19 == 0 else f"a page of number {chance.randrange(60_000)}" for n in range(400_000)]
    write_settled(tmp_path / "t" / "t.parquet", {"page": pages}, use_dictionary=False, row_group_size=50_000)
    queries = [
        "SELECT split_part(page, ' ', 5)::integer % 7, count(*) FROM {t} GROUP BY 1 ORDER BY 1",
        "SELECT sum(length(page)), max(reverse(page)), count(nullif(right(page, 1), '3')) FROM {t}",
        "SELECT page LIKE '%12%', min(coalesce(upper(page), '-')), count(*) FROM {t} GROUP BY 1 ORDER BY 1",
    ]
    server = start_headgate("--threads", "6")
    for query in queries:
        server.execute("CLEAR CACHE")
        check(server, tmp_path / "t", [query])


def test_files_that_come_change_and_go(module_headgate, folder):
    queries = [GROUPINGS[1], FUNCTIONS[0]]
    check(module_headgate, folder, queries)
    for name, seed in [("2", 2), ("0", 3), ("1", 4), ("2", 5)]:
        write_part(folder / f"{name}.parquet", seed)
        assert "code_of(" in check(module_headgate, folder, queries)[0]
    (folder / "0.parquet").unlink()
    check(module_headgate, folder, queries)


def test_a_lexicon_too_large_for_the_cache(start_headgate, tmp_path):
    pages = [f"{n % 150_000:0100}" for n in range(600_000)]
    write_settled(tmp_path / "t" / "t.parquet", {"page": pages})
    query = "SELECT right(page, 1), count(*), max(page) FROM {t} GROUP BY 1 ORDER BY 1"
    check(start_headgate("--memory", "64MB"), tmp_path / "t", [query])


def test_a_first_grouping_beside_a_full_cache(start_headgate, tmp_path):
    chance = random.Random(1)
    numbers = {f"n{i}": [chance.getrandbits(63) for _ in range(500_000)] for i in range(8)}
    write_settled(tmp_path / "filler" / "t.parquet", numbers, use_dictionary=False)
    notes = {"note": [f"a note like no other, {n}" for n in range(100_000)], "n": numbers["n0"][:100_000]}
    write_settled(tmp_path / "t" / "t.parquet", notes, use_dictionary=False)
    server = start_headgate("--memory", "64MB")
    server.execute(f"CACHE SELECT * FROM read_files('{tmp_path}/filler')")
    check(server, tmp_path / "t", ["SELECT count(*) FROM (SELECT DISTINCT note, n, n % 7 FROM {t}) s"])


def test_strings_far_longer_than_their_file(start_headgate, tmp_path):
    pages = {"page": [f"{n:0900}" for n in range(80_000)]}
    options = {"use_dictionary": False, "column_encoding": {"page": "DELTA_BYTE_ARRAY"}}
    write_settled(tmp_path / "t" / "t.parquet", pages, **options)
    query = "SELECT count(*), max(page) FROM (SELECT DISTINCT page FROM {t}) s"
    check(start_headgate("--memory", "64MB"), tmp_path / "t", [query])


def test_distinct_values_are_learned(module_headgate, tmp_path):
    numbers = [n % 30_000 * 1_000_003 for n in range(200_000)]
    write_settled(tmp_path / "t.parquet", {"n": numbers}, use_dictionary=False)
    (plan,) = check(module_headgate, tmp_path, ["SELECT n FROM {t} GROUP BY n ORDER BY n"])
    assert int(plan.split("rows=")[1].split()[0]) == pytest.approx(30_000, rel=0.05)


def test_long_results_of_a_function_are_not_all_kept(start_headgate, tmp_path):
    write_settled(tmp_path / "t" / "t.parquet", {"page": [f"{n % 40_000:020}" for n in range(200_000)]})
    query = "SELECT max(repeat(page, 150)) FROM {t}"
    check(start_headgate("--memory", "64MB"), tmp_path / "t", [query])
