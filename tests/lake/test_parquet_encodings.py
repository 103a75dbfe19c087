"""Every way of writing the same rows reads back the same, whichever rows are still live."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lake_files import arrow_rows, assert_rows, files, sample_table, write

from harness.headgate import instruction_sets

ROWS = 7000
INTEGERS = ["id", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "few", "day", "time_ms", "moment_us"]
STRINGS = ["word", "phrase", "bytes"]
FIXED = ["d7", "d18", "d25", "d38", "fixed", "key"]
SMALL_PAGES = {"data_page_size": 1, "write_batch_size": 301}


def encoded(**columns_by_encoding):
    encodings = {name: encoding for encoding, names in columns_by_encoding.items() for name in names}
    return {"use_dictionary": False, "column_encoding": encodings}


SHAPES = {
    "dictionary": {},
    "plain": {"use_dictionary": False},
    "fallback": {"dictionary_pagesize_limit": 3000, "write_batch_size": 100},
    "small_pages": SMALL_PAGES,
    "small_plain_pages": SMALL_PAGES | {"use_dictionary": False},
    "tiny_pages": {"data_page_size": 1, "write_batch_size": 3, "dictionary_pagesize_limit": 3000},
    "small_groups": {"row_group_size": 999},
    "delta": SMALL_PAGES | encoded(DELTA_BINARY_PACKED=INTEGERS, DELTA_BYTE_ARRAY=STRINGS + FIXED),
    "delta_lengths": encoded(DELTA_BINARY_PACKED=INTEGERS, DELTA_LENGTH_BYTE_ARRAY=STRINGS, RLE=["flag"]),
    "byte_streams": SMALL_PAGES | encoded(BYTE_STREAM_SPLIT=INTEGERS + FIXED + ["f32", "f64"]),
    "integer_decimals": {"store_decimal_as_integer": True},
    "checksums": SMALL_PAGES | {"write_page_checksum": True, "write_page_index": True},
    "no_statistics": {"write_statistics": False},
}

# From all rows to one, scattered and in stretches. None of these can skip a row group.
FILTERS = {
    "true": lambda row, lot: True,
    "lot < 600": lambda row, lot: lot < 600,
    "lot < 150": lambda row, lot: lot < 150,
    "lot < 20": lambda row, lot: lot < 20,
    "id % 3000 BETWEEN 1900 AND 2900": lambda row, lot: 1900 <= row % 3000 <= 2900,
    "id % 4321 = 4320": lambda row, lot: row % 4321 == 4320,
}


def check_filters(server, path, rows):
    for condition, passes in FILTERS.items():
        expected = [row for row in rows if passes(row[0], row[1])]
        assert_rows(server, f"SELECT * FROM {files(path)} WHERE {condition}", expected)


def check_pyarrow_file(server, path, table, **options):
    write(path, table, **options)
    check_filters(server, path, arrow_rows(pq.read_table(path)))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("version", "codec", "has_nulls"),
    [("1.0", "snappy", True), ("2.0", "none", True), ("1.0", "none", False)],
)
def test_shapes(module_headgate, tmp_path, shape, version, codec, has_nulls):
    options = SHAPES[shape] | {"data_page_version": version, "compression": codec}
    check_pyarrow_file(module_headgate, tmp_path / "t.parquet", sample_table(ROWS, has_nulls), **options)


@pytest.mark.parametrize("codec", ["snappy", "gzip", "brotli", "zstd", "lz4"])
def test_codecs(module_headgate, tmp_path, codec):
    options = SMALL_PAGES | {
        "data_page_version": "2.0",
        "compression": codec,
        "dictionary_pagesize_limit": 9000,
    }
    check_pyarrow_file(module_headgate, tmp_path / "t.parquet", sample_table(ROWS), **options)


@pytest.mark.parametrize("instruction_set", instruction_sets())
def test_instruction_sets(start_headgate, tmp_path, instruction_set):
    server = start_headgate(environment={"HEADGATE_INSTRUCTION_SET": instruction_set})
    for shape in ("fallback", "delta", "byte_streams"):
        check_pyarrow_file(server, tmp_path / f"{shape}.parquet", sample_table(ROWS), **SHAPES[shape])


@pytest.mark.parametrize("options", ["PARQUET_VERSION V1", "PARQUET_VERSION V2, COMPRESSION lz4_raw"])
def test_files_from_duckdb(module_headgate, tmp_path, options):
    path = tmp_path / "t.parquet"
    with duckdb.connect() as writer:
        writer.register("sample", sample_table(ROWS))
        writer.execute(f"COPY sample TO '{path}' ({options})")
    check_filters(module_headgate, path, arrow_rows(sample_table(ROWS)))


def test_readers_share_one_large_row_group(start_headgate, tmp_path):
    server = start_headgate("--threads", "4")
    numbers = range(600_000)
    columns = {
        "n": numbers,
        "label": [None if n % 11 == 0 else f"the label of {n % 70_000}" for n in numbers],
    }
    source = write(tmp_path / "t.parquet", columns)
    assert pq.ParquetFile(tmp_path / "t.parquet").num_row_groups == 1
    select = "SELECT count(*), sum(n), count(label), sum(length(label) * n), max(label)"
    for condition in ("true", "n % 997 = 0"):
        expected = duckdb.sql(f"{select} FROM '{tmp_path}/t.parquet' WHERE {condition}").fetchall()
        assert server.query(f"{select} FROM {source} WHERE {condition}") == expected


def test_strings_larger_than_a_page(module_headgate, tmp_path):
    table = pa.table({"id": range(6), "body": [letter * 700_000 for letter in "abcdeé"]})
    source = write(tmp_path / "t.parquet", table, write_batch_size=1)
    assert_rows(module_headgate, f"SELECT * FROM {source}", arrow_rows(table))
