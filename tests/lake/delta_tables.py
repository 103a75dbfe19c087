"""Delta tables whose logs a test writes itself, and what deltalake reads from any table."""

import json
import struct
import urllib.parse
import uuid
import zlib

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq

Z85_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"


def read_with_deltalake(folder, version=None):
    """Its SQL engine, unlike its pyarrow dataset, applies deletion vectors and column mapping."""
    table = deltalake.DeltaTable(folder, version=version)
    return pa.table(deltalake.QueryBuilder().register("t", table).execute("SELECT * FROM t").read_all())


def field(name, kind, **metadata):
    return {"name": name, "type": kind, "nullable": True, "metadata": metadata}


def protocol(*features):
    if not features:
        return {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return {"protocol": {**versions, "readerFeatures": features, "writerFeatures": features}}


def metadata(columns, partitions=(), configuration=None):
    """`columns` is a dict of types by name, or a list of fields."""
    fields = [field(*column) for column in columns.items()] if isinstance(columns, dict) else columns
    return {
        "metaData": {
            "id": "0b8f3f0e-6f0c-4b7c-9d55-3c1d2a4e5f60",
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps({"type": "struct", "fields": fields}),
            "partitionColumns": list(partitions),
            "configuration": configuration or {},
        }
    }


def changed(action, **members):
    return {"add": {**action["add"], **members}}


def remove(action):
    kept = {key: value for key, value in action["add"].items() if key in ("path", "deletionVector")}
    return {"remove": {**kept, "deletionTimestamp": 1, "dataChange": True}}


class WrittenTable:
    def __init__(self, folder):
        self.folder = folder
        self.log = folder / "_delta_log"
        self.log.mkdir(parents=True)
        self.version = -1
        self.sql = f"delta.`{folder}`"

    def add(self, columns, name=None, partition=None, stats=None):
        """Writes a data file, and gives the action that adds it. `stats` may be the log's text."""
        table = pa.table(columns)
        name = name or f"{uuid.uuid4()}.parquet"
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(table, path, row_group_size=50_000)
        stats = stats if isinstance(stats, str) else json.dumps({"numRecords": len(table), **(stats or {})})
        facts = {"size": path.stat().st_size, "modificationTime": 1, "dataChange": True, "stats": stats}
        return {"add": {"path": urllib.parse.quote(name, "/=+"), "partitionValues": partition or {}, **facts}}

    def write(self, name, *actions):
        (self.log / name).write_text("".join(json.dumps(action) + "\n" for action in actions))
        return self.log / name

    def commit(self, *actions):
        self.version += 1
        return self.write(f"{self.version:020}.json", *actions)

    def deletion_vector(self, storage, rows, has_runs=False, data=None, name=None):
        data = data or roaring(rows, has_runs)
        vector = {"storageType": storage, "sizeInBytes": len(data), "cardinality": len(rows)}
        if storage == "i":
            return {**vector, "pathOrInlineDv": z85(data)}
        name = name or uuid.uuid4()
        path = self.folder / ("ab" if storage == "u" else "a b") / f"deletion_vector_{name}.bin"
        path.parent.mkdir(exist_ok=True)
        before = b"\1" + framed(roaring([0]))
        path.write_bytes(before + framed(data))
        text = "ab" + z85(name.bytes) if storage == "u" else path.as_uri()
        return {**vector, "pathOrInlineDv": text, "offset": len(before)}


def framed(data):
    return struct.pack(">I", len(data)) + data + struct.pack(">I", zlib.crc32(data))


def z85(data):
    words = struct.iter_unpack(">I", data + bytes(-len(data) % 4))
    return "".join(Z85_DIGITS[word // 85**power % 85] for (word,) in words for power in range(4, -1, -1))


def container(values, has_runs):
    if has_runs:
        present = set(values)
        starts = [value for value in values if value - 1 not in present]
        ends = [value for value in values if value + 1 not in present]
        runs = (struct.pack("<HH", start, end - start) for start, end in zip(starts, ends, strict=True))
        return struct.pack("<H", len(starts)) + b"".join(runs)
    if len(values) <= 4096:
        return struct.pack(f"<{len(values)}H", *values)
    return sum(1 << value for value in values).to_bytes(8192, "little")


def roaring(rows, has_runs=False):
    """The data of a deletion vector, for rows below 2**32."""
    groups = {}
    for row in sorted(rows):
        groups.setdefault(row >> 16, []).append(row & 0xFFFF)
    count = len(groups)
    if has_runs:
        head = struct.pack("<HH", 12347, count - 1) + (2**count - 1).to_bytes((count + 7) // 8, "little")
    else:
        head = struct.pack("<II", 12346, count)
    head += b"".join(struct.pack("<HH", key, len(values) - 1) for key, values in groups.items())
    bodies = [container(values, has_runs) for values in groups.values()]
    if not has_runs or count >= 4:
        offsets = [len(head) + 4 * count + sum(map(len, bodies[:at])) for at in range(count)]
        head += struct.pack(f"<{count}I", *offsets)
    return struct.pack("<IQI", 1681511377, 1, 0) + head + b"".join(bodies)
