"""The same rows in other files, written by pyarrow."""

import tempfile

import duckdb
import pyarrow.parquet as pq

from bench import cache
from harness.headgate import quote

# The clause that orders the rows, the rows in a row group, and the codec.
LAYOUTS = {
    "zstd": ("", 1 << 20, "zstd"),
    "shuffled": ("ORDER BY hash(file_row_number)", 120_000, "snappy"),
}


def rewrite(source, target, order, group_rows, codec):
    with (
        tempfile.TemporaryDirectory() as spill,
        duckdb.connect(config={"memory_limit": "4GB", "temp_directory": spill}) as connection,
    ):
        rows = f"read_parquet({quote(source)}, file_row_number = true)"
        connection.execute("SET enable_progress_bar = false")
        query = connection.sql(f"SELECT * EXCLUDE (file_row_number) FROM {rows} {order}")
        reader = query.to_arrow_reader(group_rows)
        with pq.ParquetWriter(target, reader.schema, compression=codec) as writer:
            for batch in reader:
                writer.write_batch(batch)


def rewritten(files, layout):
    """The path of each table's file in that layout; "generated" is that of `files`."""
    if layout == "generated":
        return files

    def fill(folder):
        for path in files.values():
            rewrite(path, folder / path.name, *LAYOUTS[layout])

    folder = cache.derived_folder(files, layout, fill)
    return {table: folder / path.name for table, path in files.items()}
