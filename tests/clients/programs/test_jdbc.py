"""pgjdbc sees the same on Headgate as on PostgreSQL. Transcript.java holds the steps."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from twins import CATALOGS, ENDLESS, HERE, assert_same, masked

from harness.process import run_checked

DRIVER = "/usr/share/java/postgresql.jar"
SOURCE = HERE / "Transcript.java"
SECTIONS = re.findall(r'(?:section|perSchema|perTable)\("([^"]+)"', SOURCE.read_text())
MAY_DIFFER = (
    r"(?<=[a-z]_)\d{5,}(?=\])",  # the OID that ends a function's specific name
    r"(?<=CARDINALITY=\[)[^]]+",  # the size of an index
    r"(?<=PAGES=\[)\d+",
)


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    run_checked(["javac", "-encoding", "UTF-8", "-cp", DRIVER, "-d", folder, SOURCE])
    return folder


def transcript(classes, endpoint, certificate):
    """The text of each section, by name."""
    url = f"jdbc:postgresql://{endpoint.host}:{endpoint.port}/{endpoint.dbname}?connectTimeout=30"
    options = ["-XX:TieredStopAtLevel=1", "-Duser.timezone=Europe/Amsterdam", "-Dfile.encoding=UTF-8"]
    arguments = [url, endpoint.password, certificate, ENDLESS]
    output = run_checked(["java", *options, "-cp", f"{DRIVER}:{classes}", "Transcript", *arguments])
    sections = re.split(r"^== ", masked(output, *MAY_DIFFER), flags=re.MULTILINE)[1:]
    return dict(section.split("\n", 1) for section in sections)


@pytest.fixture(scope="module")
def transcripts(each, classes, twin_headgate, twin_postgres):
    with ThreadPoolExecutor() as pool:
        ours = pool.submit(transcript, classes, each.headgate, twin_headgate.data / "server.crt")
        theirs = pool.submit(transcript, classes, each.postgres, twin_postgres.certificate)
        return ours.result(), theirs.result()


@pytest.mark.parametrize("section", [name for name in SECTIONS if name not in ("getCatalogs", "getTypeInfo")])
def test_section(transcripts, section):
    ours, theirs = (sections[section] for sections in transcripts)
    assert "FAILED" not in theirs
    assert_same(ours, theirs)


def rows(section):
    *lines, count = section.splitlines()
    assert count == f"{len(lines)} rows", section
    return set(lines)


def test_catalogs(transcripts):
    """PostgreSQL has databases of its own besides."""
    ours, theirs = (rows(sections["getCatalogs"]) for sections in transcripts)
    assert ours == {row for row in theirs if any(name in row for name in CATALOGS)}


def test_type_info(transcripts, shop):
    """The two have different system tables, and so different row types. PostgreSQL has more types besides."""
    ours, theirs = (rows(sections["getTypeInfo"]) for sections in transcripts)
    row_types = ("pg_", "catalog_privileges", "schema_privileges", "row_filters", "column_masks")
    assert {row for row in ours if not row.removeprefix("TYPE_NAME=[_").startswith(row_types)} <= theirs
    used = "SELECT udt_name FROM information_schema.columns WHERE table_name = 'every_type'"
    for (name,) in shop.postgres.query(used):
        assert any(row.startswith(f"TYPE_NAME=[{name}]") for row in ours)
