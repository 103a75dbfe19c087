"""How text files of any format are read: compression, character sets, stores, memory and early stops."""

import bz2
import gzip
import io
import lzma
import re
import threading
import time
import zlib

import pyarrow as pa
import pytest
from csv_samples import CsvFolder, csv_files, csv_folder  # noqa: F401
from lake_files import scan_report

from harness.headgate import options_clause
from harness.web import Answer, WebServer, serve_range

ROW_COUNT = 20_000
CONTENT = ("n,word\n" + "".join(f'{n},"café\n{n % 97}"\n' for n in range(ROW_COUNT))).encode()
TOTALS = [(ROW_COUNT, sum(range(ROW_COUNT)), "café\n96")]


def totals_of(location, **options):
    return f"SELECT count(*), sum(n), max(word) FROM {csv_files(location, **options)}"


def named_gzip(content):
    stored = io.BytesIO()
    with gzip.GzipFile("a long name for the header.csv", "wb", fileobj=stored, compresslevel=1) as file:
        file.write(content)
    return stored.getvalue()


def arrow_codec(name):
    return lambda content: pa.Codec(name, compression_level=1).compress(content, asbytes=True)


CODECS = {
    "gz": named_gzip,
    "zst": arrow_codec("zstd"),
    "bz2": bz2.compress,
    "xz": lambda content: lzma.compress(content, preset=0),
    "lz4": arrow_codec("lz4"),
    "br": arrow_codec("brotli"),
    "deflate": zlib.compress,
}


@pytest.mark.parametrize("extension", CODECS)
def test_compression(folder, extension):
    compress = CODECS[extension]
    whole = compress(CONTENT)
    name = f"data.csv.{extension}"
    assert folder.select(totals_of(folder.write(whole, name)))[1] == TOTALS
    if extension not in ("br", "deflate"):
        members = compress(CONTENT[:1001]) + compress(b"") + compress(CONTENT[1001:]) + bytes(8)
        assert folder.select(totals_of(folder.write(members), pieceBytes=23))[1] == TOTALS
    for damaged in (whole[:-1], whole[: len(whole) // 2], whole + b"and more"):
        failure = folder.failure(totals_of(folder.write(damaged, name)))
        assert (failure.sqlstate, name in failure.message_primary) == ("XX001", True)


def test_gzip_with_an_invalid_symbol(folder):
    """The library then claims more input left than it was given. The sanitizers catch a use of that."""
    stored = bytes.fromhex(
        "1f8b08000000000002038dd0c16ac3300c06e0fb9e22f85c1b49b1f25b7b965eb2d61d83c0a04d5a4ad9bbd75e0ff106"
        "855e8cd2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2393437372e31343531d2d2d2d2d2d2d2d2d2d2d2d2"
        "d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d2d296a9e1a427f184"
        "bf9554a24a00569302fd3fde1d021061a7b1010000"
    )
    failure = folder.failure(totals_of(folder.write(stored), pieceBytes=70))
    assert "gzip data is damaged" in failure.message_primary


def test_gzip_checksum_is_verified(folder):
    stored = bytearray(gzip.compress(CONTENT))
    stored[-6] ^= 1
    assert "gzip data is damaged" in folder.refusal(stored).message_primary


def test_names_what_it_cannot_expand(folder):
    failure = folder.refusal(b"PK\x03\x04" + bytes(100))
    assert (failure.sqlstate, '"zip"' in failure.message_primary) == ("0A000", True)


@pytest.mark.parametrize(
    ("name", "codec", "word"),
    [
        ("windows-1252", "cp1252", "5 € für"),
        ("WIN1251", "cp1251", "мир"),
        ("UTF-16", "utf-16", "🦆"),
        ("utf-16le", "utf-16-le", "é"),
        ("Shift_JIS", "shift_jis", "表示"),
        ("utf8", "utf-8-sig", "é"),
    ],
)
def test_character_sets(folder, name, codec, word):
    assert folder.table(f"n\tw\r\n1\t{word}\r\n".encode(codec), encoding=name) == (["n", "w"], [(1, word)])


def test_bytes_that_the_character_set_lacks(folder):
    failure = folder.refusal(b"n,w\n1,a\n2,b\xff\n", encoding="US-ASCII")
    assert 'line 3, column 4: invalid byte sequence for encoding "US-ASCII"' in failure.message_primary


def test_a_changed_file_is_sampled_again(folder):
    for content, expected in (("a\n1\n", (["a"], [(1,)])), ("b\nx\n", (["b"], [("x",)]))):
        path = folder.write(content)
        time.sleep(0.03)  # nothing is remembered of a newer file
        for _ in range(2):
            assert folder.select(f"SELECT * FROM {csv_files(path)}") == expected


def test_counts_what_it_reads(module_headgate, folder):
    for day in range(3):
        folder.write(CONTENT, f"t/day={day}/a.csv")
    source = csv_files(folder.path / "t", pieceBytes=4096)
    report = scan_report(module_headgate, f"SELECT max(n) FROM {source} WHERE day = 1")
    assert report == (ROW_COUNT, 1, 2, len(CONTENT), 2 * len(CONTENT))
    assert scan_report(module_headgate, f"SELECT * FROM {source} LIMIT 5").bytes_read < len(CONTENT) / 2


def test_memory_does_not_grow_with_the_file(start_headgate, tmp_path):
    with start_headgate("--memory", "64MB").connect() as connection:
        folder = CsvFolder(tmp_path, connection)
        rows = gzip.compress((b"1," + b"x" * 997 + b"\n") * 1000)
        large = folder.write(gzip.compress(b"n,word\n") + rows * 200)
        assert folder.select(totals_of(large))[1] == [(200_000, 200_000, "x" * 997)]
        endless = folder.write(gzip.compress(b'n,word\n1,2\n3,4\n5,"') + rows * 200)
        failure = folder.failure(totals_of(endless))
        assert (failure.sqlstate, "line 4, column 1" in failure.message_primary) == ("53200", True)


def test_one_long_field(folder):
    path = folder.write('n,word\n1,"' + 'a""\n' * 1_000_000 + '"\n2,b\n')
    assert folder.select(f"SELECT n, length(word) FROM {csv_files(path)} ORDER BY n")[1] == [
        (1, 3_000_000),
        (2, 1),
    ]


def test_one_thread_reads_in_order(start_headgate, tmp_path):
    for part in range(3):
        (tmp_path / f"{part}.csv").write_text("n\n" + "".join(f"{part * 500 + n}\n" for n in range(500)))
    rows = start_headgate("--threads", "1").query(
        f"SELECT n FROM {csv_files(tmp_path / '*.csv', pieceBytes=100)}"
    )
    assert rows == [(n,) for n in range(1500)]


@pytest.fixture(scope="module")
def web():
    with WebServer() as server:
        yield server


@pytest.mark.parametrize("stored", [CONTENT, gzip.compress(CONTENT)], ids=["plain", "gzip"])
def test_remote_file(folder, web, stored):
    web.files["/data.csv"] = stored
    for piece_bytes in (1000, 1 << 20):
        assert folder.select(totals_of(f"{web.url}/data.csv", pieceBytes=piece_bytes))[1] == TOTALS


def test_remote_file_stops_early_or_fails_late(folder, web):
    content = CONTENT + CONTENT[7:] * 20

    def answer(request):
        start = int(re.search(r"\d+", request.headers["Range"])[0])
        return Answer(403) if start > len(content) / 2 else serve_range(content, request.headers["Range"])

    web.files["/long.csv"] = answer
    options = {"pieceBytes": 20_000, "sampleBytes": 1000}
    assert len(folder.select(f"SELECT * FROM {csv_files(f'{web.url}/long.csv', **options)} LIMIT 3")[1]) == 3
    assert "long.csv" in folder.failure(totals_of(f"{web.url}/long.csv", **options)).message_primary


def test_remote_folder(folder, minio):
    bucket = minio.create_bucket()
    parts = {f"t/{number:03}.csv": f"n,word\n{number},a\n".encode() for number in range(150)}
    bucket.put_all(parts | {"t/empty.csv": b"", "t/large.csv.gz": gzip.compress(CONTENT)})
    folder.connection.execute(f"CREATE STORAGE CREDENTIAL keys TYPE s3{options_clause(minio.options())}")
    _, rows = folder.select(totals_of(f"{bucket.url}/t", credential="keys", pieceBytes=2000))
    assert rows == [(ROW_COUNT + 150, sum(range(ROW_COUNT)) + sum(range(150)), "café\n96")]


def test_a_scan_that_waits_for_a_store_can_be_cancelled(folder, web):
    released = threading.Event()

    def answer(request):
        if int(re.search(r"\d+", request.headers["Range"])[0]) > 1_000_000:
            released.wait()
        return serve_range(CONTENT + CONTENT[7:] * 5, request.headers["Range"])

    web.files["/stuck.csv"] = answer
    folder.connection.execute("SET statement_timeout = 200")
    try:
        stuck = totals_of(f"{web.url}/stuck.csv", pieceBytes=20_000, sampleBytes=1000)
        assert folder.failure(stuck).sqlstate == "57014"
    finally:
        released.set()
