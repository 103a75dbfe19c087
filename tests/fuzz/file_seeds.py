"""The first inputs of the targets that read files. Each is small, so that mutations land on what matters."""

import bz2
import io
import json
import lzma
import random
import struct
import uuid
import zlib

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import test_parquet_nested
import test_parquet_old_forms as old_forms
from delta_tables import changed, field, metadata, protocol, remove, roaring
from lake_files import sample_table
from nested_values import random_table
from old_writer import BIT_PACKED, OPTIONAL, RLE, leaf, write_old

# As in files.c.
FOOTER_MARK = b"<FOOTER>"
DELETABLE_ROWS = 70_000

ENCODINGS = {
    "DELTA_BINARY_PACKED": ["i32", "i64"],
    "DELTA_BYTE_ARRAY": ["phrase", "fixed", "d25"],
    "DELTA_LENGTH_BYTE_ARRAY": ["phrase"],
    "BYTE_STREAM_SPLIT": ["f32", "f64", "i32", "fixed"],
    "RLE": ["flag"],
}


def marked(file):
    (length,) = struct.unpack("<I", file[-8:-4])
    return file[: -8 - length] + FOOTER_MARK + file[-8 - length : -8]


def parquet_bytes(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, store_schema=False, **{"compression": "none", **options})
    return file.getvalue()


def with_nulls(table):
    kept = [None if row % 7 == 3 else row for row in range(len(table))]
    return table.take(pa.array(kept))


def flat_files():
    table = sample_table(24)
    for name in table.column_names[1:]:
        column = with_nulls(table.select([name]))
        bloom = {} if name == "flag" else {"bloom_filter_options": {name: {"ndv": 8}}}
        yield parquet_bytes(column, write_page_index=True, data_page_size=1, write_batch_size=9, **bloom)
        yield parquet_bytes(table.select(["id", name]), use_dictionary=False, data_page_version="2.0")
    for encoding, names in ENCODINGS.items():
        for name in names:
            yield parquet_bytes(table.select([name]), use_dictionary=False, column_encoding=encoding)
    pair = with_nulls(table.select(["few", "word"]))
    for codec in ("snappy", "gzip", "zstd", "lz4", "brotli"):
        yield parquet_bytes(pair, compression=codec, data_page_version="2.0" if codec == "zstd" else "1.0")
    yield parquet_bytes(pair, row_group_size=9, write_page_checksum=True)
    yield parquet_bytes(pair, dictionary_pagesize_limit=20, write_batch_size=4)
    yield parquet_bytes(table.select(["moment_us"]), use_deprecated_int96_timestamps=True)
    yield parquet_bytes(table.select(["d7", "d18"]), store_decimal_as_integer=True)
    for kind in (pa.uint64(), pa.float16(), pa.time64("ns"), pa.timestamp("ns"), pa.decimal256(60, 2)):
        yield parquet_bytes(pa.table({"c": pa.array([1, 7, None]).cast(kind)}))
    yield parquet_bytes(pa.table({"c": pa.array(['{"a": 1}', None], pa.json_()), "none": pa.nulls(2)}))
    yield parquet_bytes(pa.table({"c": pa.array([['{"a": 1}']]).cast(pa.list_(pa.json_()))}))
    # Several batches and pages in a few bytes.
    for others in ([None, "x"] * 50 + ["y"] * 4400, [[7]] * 4500):
        runs = pa.table({"a": [row // 1000 for row in range(4500)], "b": others})
        yield parquet_bytes(runs, write_page_index=True, data_page_size=1, write_batch_size=1000)
    yield old_spark_file(table.select(["day", "moment_us"]))


def old_spark_file(table):
    """Its days are of the Julian calendar."""
    file = io.BytesIO()
    blooms = {name: {"ndv": 8} for name in table.column_names}
    options = {"store_schema": False, "compression": "none", "bloom_filter_options": blooms}
    with pq.ParquetWriter(file, table.schema, **options) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"org.apache.spark.version": "2.4.0"})
    return file.getvalue()


def old_files(path):
    for column in [*(column for column, _ in old_forms.LISTS.values()), *old_forms.MAPS.values()]:
        for encoding in (BIT_PACKED, RLE):
            write_old(path, 3, column, encoding=encoding)
            yield path.read_bytes()
    column = leaf(OPTIONAL, "c", [(0, 1, row % 5 * 1000003) for row in range(30)])
    for codec, compress in [
        (3, lambda body: old_forms.hadoop_lzo("999", body)),
        (3, lambda body: old_forms.lzo("1", body)),
        (5, hadoop_lz4),
    ]:
        write_old(path, 30, column, codec=codec, compress=compress)
        yield path.read_bytes()


def hadoop_lz4(body):
    block = pa.compress(body, "lz4_raw", asbytes=True)
    return struct.pack(">II", len(body), len(block)) + block


def duckdb_files(path):
    def written(query, options=""):
        duckdb.execute(f"COPY ({query}) TO '{path}' (FORMAT parquet, COMPRESSION uncompressed{options})")
        return path.read_bytes()

    values = [f"(({sql})::variant)" for sql in test_parquet_nested.VARIANTS if sql != "range(300)"]
    for shredding in ("BOOLEAN", "BIGINT[]", "STRUCT(a INTEGER, b STRUCT(c VARCHAR)[])"):
        for some in (values[:-3], values[-3:]):
            yield written(f"FROM (VALUES {', '.join(some)}) AS t (v)", f", SHREDDING {{'v': '{shredding}'}}")
    yield written("SELECT interval '1 month 2 days 3 seconds' AS i, 'a'::enum('a', 'b') AS e")


def parquet(table):
    path = table.folder / "input"
    nested = (parquet_bytes(random_table(random.Random(seed), 8)) for seed in range(20))
    yield from map(marked, [*flat_files(), *nested, *old_files(path), *duckdb_files(path)])
    yield parquet_bytes(pa.table({"id": [7]}))


SCHEMA = "schema=id bigint, word varchar(9), day date, d7 decimal(7, 2), f64 double, flag boolean"
TEXT_OPTIONS = [
    "",
    "mode=PERMISSIVE\nrescuedDataColumn=r",
    "mode=DROPMALFORMED\nsampleBytes=40",
    "inferColumnTypes=false",
    "multiLine=true",
    SCHEMA,
    "schemaHints=id smallint, at timestamp",
    "dateFormat=dd/MM/yyyy\ntimestampFormat=dd MMM yy hh:mm[:ss.SSS] a['Z'XXX]",
]
CSV_OPTIONS = [
    "sep=,\nquote='\nescape=\\\ncomment=#\nheader=false\nnullValue=NA\ncolumnPrefix=c",
    "sep=||\nlineSep=;\nskipRows=1\ndecimalMark=,\nescapeUnquoted=true",
    "firstRow=2\nskipBlankLines=false\nignoreLeadingWhiteSpace=true\nignoreTrailingWhiteSpace=true",
    f"{SCHEMA}\nenforceSchema=false\nignoreExtraFields=true\nreaderCaseSensitive=true",
]
JSON_OPTIONS = [
    "schema=a struct<b: array<double>, c: array<struct<d: string>>>, at timestamp",
    "schema=a map<string, jsonb>, x text '$.a.c[0].d', y int[] '$.a.b'",
]
COMPRESSORS = {
    "deflate": zlib.compress,
    "bz2": bz2.compress,
    "xz": lambda text: lzma.compress(text, check=lzma.CHECK_NONE, preset=0),
    **{
        name: lambda text, name=name: pa.compress(text, name, asbytes=True)
        for name in ("gzip", "zstd", "lz4", "brotli")
    },
}


def with_options(texts, own_options):
    """Small pieces put many borders in a small file, and are cheaper to allocate."""

    def seed(options, text, piece_bytes=2000):
        return f"pieceBytes={piece_bytes}\n{options}\0".encode() + text

    for text in texts:
        yield from (seed(options, text) for options in TEXT_OPTIONS + own_options)
        yield seed("", text, 70)
    for encoding in ("UTF-16LE", "UTF-32", "Shift_JIS", "windows-1252"):
        yield seed(f"encoding={encoding}", texts[0].decode().encode(encoding, "replace"), 70)
    for name, compress in COMPRESSORS.items():
        yield seed(f"compression={name}", compress(texts[0]), 70)


def text_table():
    return sample_table(4).select(["id", "word", "day", "d7", "f64", "flag"])


def csv(_):
    def written(delimiter):
        file = io.BytesIO()
        pyarrow.csv.write_csv(text_table(), file, pyarrow.csv.WriteOptions(delimiter=delimiter))
        return file.getvalue()

    odd = b'\xef\xbb\xbfid,a,b\r\n7,"x\n""y",2024-02-29 01:02:03+01\r\n8,03/04/2024,03 Feb 24 01:02 PM\r\n'
    report = b'sep=;\n# A title\n\nn;share;at\n1.234,5;NA;01:02:03\n-7;"a\\"b";23:59\nTotal\n'
    return with_options([*map(written, ",\t"), odd, report], CSV_OPTIONS)


def json_files(_):
    rows = text_table().to_pylist()
    nested = [
        {"id": 7, "a": {"b": [1, 2.5e10, None], "c": [{"d": "é😀\n"}]}, "at": "2024-02-29T01:02:03Z"}
    ] * 2
    lines = ["".join(json.dumps(row, default=str) + "\n" for row in part) for part in (rows, nested)]
    return with_options([text.encode() for text in [*lines, json.dumps(nested, indent=1)]], JSON_OPTIONS)


def typed_commits(table, add):
    """A column of each type, as a partition and with statistics."""
    for number, (kind, stored, text) in enumerate(
        [
            ("date", pa.date32(), "2024-02-29"),
            ("timestamp", pa.timestamp("us", "UTC"), "2024-02-29T01:02:03.000Z"),
            ("timestamp_ntz", pa.timestamp("us"), "2024-02-29 01:02:03"),
            ("decimal(7,2)", pa.decimal128(7, 2), 1.5),
            ("double", pa.float64(), -2.5),
            ("short", pa.int16(), 7),
            ("boolean", pa.bool_(), True),
            ("string", pa.string(), "é\n"),
            ("binary", pa.binary(), "a"),
        ]
    ):
        spelled = text if isinstance(text, str) else json.dumps(text)
        yield [metadata({"id": "long", "p": kind}, ["p"]), changed(add, partitionValues={"p": spelled})]
        stats = {"minValues": {"c": text}, "maxValues": {"c": text}, "nullCount": {"c": 0}}
        column = pa.array([spelled]).cast(stored)
        yield [metadata({"c": kind}), table.add({"c": column}, f"{number}.parquet", stats=stats)]


def commits(table):
    stats = {"minValues": {"id": 0}, "maxValues": {"id": 9}, "nullCount": {"id": 0}, "tightBounds": True}
    add = table.add({"id": pa.array(range(10), pa.int32())}, "few.parquet", stats=stats)
    info = {"timestamp": 1, "inCommitTimestamp": 1, "operation": "WRITE", "operationParameters": {"a": "b"}}
    yield [{"commitInfo": info}, {"txn": {"appId": "a", "version": 1}}, add, {"cdc": {"path": "a"}}]
    yield [remove(add), changed(add, deletionVector=table.deletion_vector("i", [1, 7]))]
    stored = table.deletion_vector("u", [2, 3, 4], has_runs=True, name=uuid.UUID(int=7))
    yield [changed(add, deletionVector=stored), changed(add, path="./few%2Eparquet")]
    pairs = {"type": "map", "keyType": "string", "valueType": "decimal(7,2)", "valueContainsNull": True}
    inner = [field("a", {"type": "array", "elementType": pairs, "containsNull": True}), field("b", "long")]
    yield [
        protocol(),
        metadata({"s": {"type": "struct", "fields": inner}}),
        table.add({"s": [{"b": 7}]}, "struct.parquet", stats={"minValues": {"s": {"b": 7}}}),
    ]
    mapped = {"delta.columnMapping.id": 1, "delta.columnMapping.physicalName": "id"}
    for mode in ("name", "id"):
        configuration = {"delta.columnMapping.mode": mode, "delta.enableInCommitTimestamps": "true"}
        yield [protocol("columnMapping"), metadata([field("key", "long", **mapped)], [], configuration), add]
    widened = {"delta.typeChanges": [{"fromType": "integer", "toType": "double"}], "comment": "a"}
    clustering = {"domain": "delta.clustering", "configuration": '{"clusteringColumns": [["id"]]}'}
    yield [
        protocol("typeWidening"),
        metadata([field("id", "double", **widened)]),
        {"domainMetadata": {**clustering, "removed": False}},
        add,
    ]
    yield from typed_commits(table, add)


def delta_log(table):
    return ["".join(json.dumps(action) + "\n" for action in commit).encode() for commit in commits(table)]


def checkpoint_bytes(actions):
    def with_maps(kind):
        """pyarrow takes every dict for a struct."""
        if not pa.types.is_struct(kind):
            return kind
        maps = ("partitionValues", "configuration", "options")
        return pa.struct(
            (part.name, pa.map_(pa.string(), pa.string()))
            if part.name in maps and pa.types.is_struct(part.type)
            else (part.name, with_maps(part.type))
            for part in kind
        )

    rows = pa.array(actions, with_maps(pa.array(actions).type))
    return parquet_bytes(pa.Table.from_struct_array(rows), use_dictionary=False, write_statistics=False)


def delta_checkpoint(table):
    add = table.add({"id": range(10)}, "few.parquet", stats={"minValues": {"id": 0}, "maxValues": {"id": 9}})
    start = [protocol("deletionVectors", "v2Checkpoint"), metadata({"id": "long"})]
    parsed = {"numRecords": 10, "minValues": {"id": 0}, "maxValues": {"id": 9}, "nullCount": {"id": 0}}
    sidecar = table.log / "_sidecars" / "side.parquet"
    sidecar.parent.mkdir()
    sidecar.write_bytes(checkpoint_bytes([add]))
    for actions in [
        [*start, add, {"txn": {"appId": "a", "version": 1}}],
        [*start, changed(add, stats="", stats_parsed=parsed), remove(changed(add, path="gone"))],
        [*start, changed(add, deletionVector=table.deletion_vector("i", [1, 7]))],
        [*start, {"sidecar": {"path": sidecar.name, "sizeInBytes": sidecar.stat().st_size}}],
        [protocol(), metadata({"id": "long", "p": "date"}, ["p"]), changed(add, partitionValues={"p": None})],
    ]:
        yield marked(checkpoint_bytes(actions))


def deletion_vector(table):
    """Without their magic number."""
    table.add({"id": pa.repeat(pa.scalar(1), DELETABLE_ROWS)}, "rows.parquet")
    samples = [[7], range(100, 200), range(0, 10_000, 2), [1, 65_536, 69_999], range(0, 300_000, 60_000)]
    yield roaring([])[4:]
    yield from (roaring(rows, has_runs)[4:] for rows in samples for has_runs in (False, True))
