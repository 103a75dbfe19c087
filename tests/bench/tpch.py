"""TPC-H's data and queries."""

import re
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench import cache, parameters
from harness.process import run_checked

PRIMARY_KEYS = {
    "region": "r_regionkey",
    "nation": "n_nationkey",
    "supplier": "s_suppkey",
    "customer": "c_custkey",
    "part": "p_partkey",
    "partsupp": "ps_partkey, ps_suppkey",
    "orders": "o_orderkey",
    "lineitem": "l_orderkey, l_linenumber",
}
TABLES = list(PRIMARY_KEYS)
QUERY_NAMES = [f"q{number:02}" for number in range(1, 23)]


def queries(seed=0):
    """The 22 texts, by name. Seed 0 gives the specification's validation parameters."""
    texts = cache.query_texts("tpch", QUERY_NAMES)
    return parameters.vary_tpch(texts, seed) if seed else texts


def federated_queries():
    """The queries of federated.sql, by name."""
    text = Path(__file__).with_name("federated.sql").read_text()
    return {
        f"f{int(number):02}": sql for number, sql in re.findall(r"^-- F(\d+) .*\n(.*)", text, re.MULTILINE)
    }


def without_catalogs(sql):
    """A federated query as it reads when all the tables are in one database."""
    return re.sub(r"\b(lake\.tpch|pg\.public|my\.tpch)\.", "", sql)


def read_table(path):
    """With plain strings, which more of Arrow's functions take than string views."""
    table = pq.read_table(path)
    fields = [
        field.with_type(pa.string()) if field.type == pa.string_view() else field for field in table.schema
    ]
    return table.cast(pa.schema(fields))


def parquet_files(scale):
    """The path of each table's file, as tpchgen-cli writes it."""

    def generate(folder):
        program = Path(sys.executable).with_name("tpchgen-cli")
        run_checked([program, "parquet", f"--scale-factor={scale:g}", f"--output-dir={folder}"])

    folder = cache.cached_folder("tpch", f"{scale:g}-generated", generate)
    return {table: folder / f"{table}.parquet" for table in TABLES}
