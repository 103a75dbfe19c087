"""Data folders of earlier and later versions.

Every archive in folders/ must open whole, for ever: none is changed or removed. Before a release that changes
the format of any file, add what is new to kept_folder.py, and keep one more, named for its format:

    PYTHONPATH=tests .venv/bin/python tests/operations/kept_folder.py format-8
"""

import contextlib
import datetime
import shutil
import sqlite3
from decimal import Decimal

import pytest
from kept_folder import FOLDERS

from harness.headgate import HeadgateServer

ARCHIVES = sorted(FOLDERS.glob("*.tar.xz"))


def unpack(archive, directory):
    """The logs' files are renamed for today, or their retention would end them."""
    shutil.unpack_archive(archive, directory)
    today = datetime.datetime.now(datetime.UTC).date().isoformat()
    for path in list(directory.rglob("*.journal")):
        path.rename(path.with_name(today + path.name[len(today) :]))
    return directory / "data"


def run_sqlite(path, script):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return [database.execute(statement).fetchall() for statement in script.split(";")][-1]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_kept_folder_opens_whole(archive, tmp_path):
    unpack(archive, tmp_path)
    with HeadgateServer(tmp_path) as server, server.connect() as admin:
        shown = {
            "SHOW TOKENS FOR ann": "nightly",
            "SHOW WAREHOUSES": "bi",
            "SHOW SECRETS": "password",
            "DESCRIBE CONNECTION shop": "db.invalid",
            "SHOW CATALOGS": "lite",
            "SHOW STORAGE CREDENTIALS": "keys",
            "SHOW EXTERNAL LOCATIONS": "s3://company/logs",
            "SHOW EXTERNAL FILE FORMATS": "columns",
            "SHOW SCHEMAS IN lake": "sales",
            "SHOW JOBS": "add_order",
            "SHOW LOGIN PROVIDERS": "login.invalid",
            "SHOW price_per_terabyte": "5",
            "SELECT obj_description('orders'::regclass)": "one row each",
            "SELECT a::text FROM system.access.audit AS a": "CREATE GROUP analysts",
            "SELECT statement_text FROM system.query.history": "a statement to remember",
            "SELECT r::text FROM system.schedule.runs AS r": "add_order",
        }
        used = "SELECT sum(statement_count) FROM system.billing.usage"
        assert admin.execute(used).fetchone()[0] >= 4
        for statement, text in shown.items():
            assert text in str(admin.execute(statement).fetchall()), statement
        assert admin.execute("TABLE total").fetchall() == [(Decimal("11.50"),)]
        assert admin.execute("SELECT count(*) FROM orders VERSION AS OF 1").fetchall() == [(3,)]
        assert admin.execute("TABLE counted").fetchall() == [(2,)]
        admin.execute("RUN JOB add_order")
        admin.execute("REFRESH MATERIALIZED VIEW counted")
        assert admin.execute("TABLE counted").fetchall() == [(4,)]
        with server.connect(user="ann", password="password-of-ann") as ann:
            assert ann.execute("TABLE cards").fetchall() == [("east", "2222")]


def test_the_metastore_is_kept_as_it_was_before_an_upgrade(headgate_sql, tmp_path):
    assert headgate_sql("CREATE VIEW total AS SELECT 1").returncode == 0
    metastore = tmp_path / "data" / "metastore.db"
    kept = metastore.with_name("metastore.db.before-upgrade")
    assert not kept.exists()
    run_sqlite(metastore, "DROP TABLE loose_folders; PRAGMA user_version = 5")
    before = run_sqlite(metastore, "SELECT * FROM properties")
    assert headgate_sql("DROP VIEW total").returncode == 0
    refused = headgate_sql(f"SELECT * FROM read_files('{kept}', format => 'csv')")
    assert "permission denied" in refused.stderr
    assert run_sqlite(kept, "PRAGMA user_version") == [(5,)]
    assert run_sqlite(kept, "SELECT * FROM properties") == before
    assert kept.stat().st_mode & 0o777 == 0o600


def test_no_file_of_a_newer_folder_is_touched(headgate_sql, tmp_path):
    data = unpack(ARCHIVES[-1], tmp_path)
    run_sqlite(data / "metastore.db", "PRAGMA user_version = 1000")
    for name in ("cache", "results", "spill"):
        (data / name).mkdir()
        (data / name / "unknown").write_text("of a later format")

    def survey():
        return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in (data, *data.rglob("*"))}

    before = survey()
    assert "newer version of Headgate" in headgate_sql("SELECT 1").stderr
    assert survey() == before
