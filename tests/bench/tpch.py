"""TPC-H's data and queries."""

import array
import random
import re
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench import cache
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


def queries():
    """The 22 texts, by name."""
    return cache.query_texts("tpch", QUERY_NAMES)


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


def shuffled(table):
    order = array.array("q", range(len(table)))
    random.Random(0).shuffle(order)
    return table.take(pa.array(order))


def parquet_files(scale, layout="generated"):
    """The path of each table's file. The layouts "zstd" and "shuffled" are rewritten by pyarrow."""

    def generate(folder):
        program = Path(sys.executable).with_name("tpchgen-cli")
        run_checked([program, "parquet", f"--scale-factor={scale:g}", f"--output-dir={folder}"])

    def rewrite(folder):
        for path in parquet_files(scale).values():
            if layout == "zstd":
                pq.write_table(read_table(path), folder / path.name, compression="zstd")
            else:
                pq.write_table(shuffled(read_table(path)), folder / path.name, row_group_size=120_000)

    folder = cache.cached_folder(
        "tpch", f"{scale:g}-{layout}", generate if layout == "generated" else rewrite
    )
    return {table: folder / f"{table}.parquet" for table in TABLES}
