"""TPC-DS's data and queries."""

from bench import cache, parameters

QUERY_NAMES = [f"q{number:02}" for number in range(1, 100)]
WRITE_TABLES = """
duckdb.sql("CALL dsdgen(sf = {scale})")
for (table,) in duckdb.sql("SHOW TABLES").fetchall():
    duckdb.sql(f"COPY {{table}} TO '{{table}}.parquet'")
"""


def queries(seed=0):
    """The 99 texts, by name. Seed 0 gives the specification's qualification parameters."""
    texts = cache.query_texts("tpcds", QUERY_NAMES)
    return parameters.vary_tpcds(texts, seed) if seed else texts


def parquet_files(scale):
    """The path of each table's file, as DuckDB writes it."""

    def generate(folder):
        cache.run_with_extension("tpcds", WRITE_TABLES.format(scale=scale), folder)

    folder = cache.cached_folder("tpcds", f"{scale:g}", generate)
    return {path.stem: path for path in sorted(folder.glob("*.parquet"))}
