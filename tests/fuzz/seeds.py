"""Makes a target's first inputs, and the folder that it reads files in: python -m fuzz.seeds NAME FOLDER."""

import datetime
import decimal
import hashlib
import ipaddress
import random
import re
import struct
import sys
import uuid
from pathlib import Path

from delta_tables import WrittenTable, metadata, protocol
from psycopg.adapt import PyFormat, Transformer
from psycopg.types.json import Jsonb

from fuzz import file_seeds, text_seeds
from harness.sqllogic.records import read_records

TESTS = Path(__file__).parent.parent
SAMPLE_COUNT = 2000

VALUES = [
    True,
    -7,
    2**20,
    2**40,
    1.5,
    "née",
    decimal.Decimal("-12345.678"),
    decimal.Decimal("NaN"),
    datetime.date(2024, 2, 29),
    datetime.time(1, 2, 3, tzinfo=datetime.UTC),
    datetime.datetime(2024, 2, 29, 1, 2, 3),
    datetime.timedelta(days=3, seconds=5),
    uuid.UUID(int=7),
    ipaddress.ip_interface("10.1.2.3/8"),
    ipaddress.ip_address("::1"),
    Jsonb({"a": [1, 2.5, None, "x"]}),
]


def sample(texts):
    texts = sorted({text for text in texts if 0 < len(text) < 2000})
    return [text.encode() for text in random.Random(0).sample(texts, min(len(texts), SAMPLE_COUNT))]


def tested_sql():
    return [record.sql for path in TESTS.glob("sql/**/*.test") for record in read_records(path)]


def documented_sql():
    """The manual has the commands that PostgreSQL lacks."""
    manual = "".join(path.read_text() for path in TESTS.parent.glob("docs/**/*.md"))
    examples = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    return sample(part for example in examples for part in example.split(";\n"))


def statements(_):
    return sample(tested_sql()) + documented_sql()


def type_text(_):
    return sample(literal for sql in tested_sql() for literal in re.findall(r"'([^']*)'", sql))


def binary_values():
    """Pairs of a type's oid and a value's bytes."""
    for value in VALUES:
        for form in (value, [value, None], [[value], [value]]):
            dumper = Transformer().get_dumper(form, PyFormat.BINARY)
            yield dumper.oid, bytes(dumper.dump(form))


def sized(data):
    return struct.pack(">I", len(data)) + data


def type_binary(_):
    for oid, data in binary_values():
        yield data
        yield struct.pack(">II", 1, oid) + sized(data)  # a record


def message(kind, body=b""):
    return kind + struct.pack(">I", 4 + len(body)) + body


def startup(_):
    def packet(minor, *words):
        return message(b"", struct.pack(">HH", 3, minor) + b"\0".join([*words, b"\0"]))

    plain = packet(0, b"user", b"guest", b"database", b"main")
    return [
        plain,
        plain + message(b"p", b"SCRAM-SHA-256\0" + sized(b"n,,n=,r=abc")) + message(b"p", b"c=biws,r=a,p=A"),
        packet(2, b"user", b"guest", b"options", b"-c a=b\\ c", b"_pq_.x", b"1", b"replication", b"true"),
        message(b"", struct.pack(">HHII", 1234, 5678, 1, 2)),  # CancelRequest
        message(b"", struct.pack(">HH", 1234, 5679)),  # SSLRequest
        message(b"", struct.pack(">HH", 1234, 5680)) + plain,  # GSSENCRequest
        b",p=" + b"A" * 43 + b"=",
    ]


def messages(_):
    def query(sql):
        return message(b"Q", sql + b"\0")

    for oid, data in binary_values():
        yield (
            message(b"P", b"s\0SELECT $1 FROM generate_series(1, 3)\0" + struct.pack(">HI", 1, oid))
            + message(b"D", b"Ss\0")
            + message(b"B", b"p\0s\0" + struct.pack(">HHH", 1, 1, 1) + sized(data) + struct.pack(">HH", 1, 1))
            + message(b"D", b"Pp\0")
            + message(b"E", b"p\0" + struct.pack(">I", 2)) * 2
            + message(b"H")
            + message(b"C", b"Ss\0")
            + message(b"S")
        )
    binary_rows = b"PGCOPY\n\xff\r\n\0" + bytes(8) + b"\0\2" + sized(bytes(4)) + sized(b"x") + b"\xff\xff"
    for form, rows in {
        b"text": b"1\ta\\n\n\\N\t\\x41\n",
        b"csv": b'1,"a""b"\n',
        b"binary": binary_rows,
    }.items():
        for ending in (message(b"c"), message(b"f", b"no\0")):
            yield (
                query(b"CREATE TEMP TABLE t (a int, b text); COPY t FROM STDIN (FORMAT %s)" % form)
                + message(b"d", rows)
                + ending
                + query(b"COPY t TO STDOUT (FORMAT %s)" % form)
            )
    yield query(b"SET client_encoding = 'LATIN1'") + query(b"SELECT '\xe9'") + message(b"F", bytes(10))
    for options in (
        b"FORMAT csv, HEADER match, DELIMITER ';', QUOTE '|', ESCAPE '/', NULL 'no', FORCE_NULL (b)",
        b"HEADER, DELIMITER ';', ENCODING 'SJIS'",
    ):
        yield (
            query(b"CREATE TEMP TABLE t (a int, b text); COPY t FROM STDIN (%s)" % options)
            + message(b"d", b"a;b\r\n1;|x/|\x83")
            + message(b"d", b"\x5c|\r\n2;no\r\n\\.\r\n")
            + message(b"c")
        )
    yield from (query(command) for command in documented_sql())
    yield query(b"BEGIN; DECLARE c CURSOR FOR SELECT 1; FETCH c") + message(b"E", b"c\0" + bytes(4))


MAKERS = {
    "startup": startup,
    "messages": messages,
    "statements": statements,
    "texts": text_seeds.texts,
    "type_text": type_text,
    "type_binary": type_binary,
    "parquet": file_seeds.parquet,
    "delta_log": file_seeds.delta_log,
    "delta_checkpoint": file_seeds.delta_checkpoint,
    "deletion_vector": file_seeds.deletion_vector,
    "csv": file_seeds.csv,
    "json": file_seeds.json_files,
}


def main(name, folder):
    table = WrittenTable(folder / "folder")
    table.commit(protocol("deletionVectors"), metadata({"id": "long"}))
    (folder / "seeds").mkdir()
    for seed in MAKERS[name](table):
        (folder / "seeds" / hashlib.sha256(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
