"""What the data folder keeps, what it hides, and when it refuses to open."""

import contextlib
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pyarrow
import pyarrow.parquet
import pytest

from harness.headgate import PASSWORD, run_headgate

SECRET = "hunter2-is-the-password"
CREATE_CONNECTIONS = f"""
    CREATE CONNECTION shop TYPE postgresql OPTIONS (host '127.0.0.1', user 'u', password '{SECRET}');
    CREATE CONNECTION file TYPE odbc OPTIONS (connection_string 'Driver=SQLite3;PWD={SECRET}')
"""


def test_a_crash_keeps_every_committed_object(headgate, postgres_database, tmp_path):
    pyarrow.parquet.write_table(pyarrow.table({"id": [1, 2]}), tmp_path / "ids.parquet")
    postgres_database.execute("CREATE TABLE names AS SELECT 2 AS id, 'two' AS name")
    headgate.attach("pg", postgres_database)
    headgate.execute("CREATE CATALOG lake", "CREATE SCHEMA lake.sales")
    headgate.add_parquet_table("lake.sales.ids", tmp_path / "ids.parquet")
    headgate.execute(
        "USE lake.sales",
        "CREATE VIEW main.public.named (label) AS SELECT name FROM ids JOIN pg.public.names USING (id)",
    )
    with contextlib.closing(headgate.connect(autocommit=False)) as unfinished:
        unfinished.execute("CREATE CATALOG uncommitted")
        headgate.kill()
    headgate.start()

    assert headgate.query("SELECT label FROM named") == [("two",)]
    assert headgate.query("SHOW CATALOGS") == [("lake",), ("main",), ("pg",), ("system",)]
    with pytest.raises(psycopg.errors.DependentObjectsStillExist):
        headgate.execute("DROP TABLE lake.sales.ids")


def test_the_folder_is_private_and_holds_no_password(headgate):
    headgate.execute(CREATE_CONNECTIONS)
    assert stat.S_IMODE(headgate.data.stat().st_mode) == 0o700
    files = [path for path in headgate.data.rglob("*") if path.is_file()]
    assert {"metastore.db", "secret-key"} <= {path.name for path in files}
    for path in files:
        assert SECRET.encode() not in path.read_bytes()
        assert PASSWORD.encode() not in path.read_bytes()
    for name in ("metastore.db", "secret-key"):
        assert stat.S_IMODE((headgate.data / name).stat().st_mode) == 0o600
    assert SECRET not in str(headgate.query("SHOW CONNECTIONS")) + headgate.log()


def test_without_a_given_password_a_random_one_is_saved(start_headgate):
    server = start_headgate(environment={"HEADGATE_ADMIN_PASSWORD": ""})
    path = server.data / "admin-password"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    server.password = path.read_text().strip()
    server.restart()
    assert server.query("SELECT current_user") == [("admin",)]


# libpq normalizes the first two, and sends the last as it is because SASLprep forbids its tab.
@pytest.mark.parametrize("password", ["\u2168 so\u00adft", "e\u0301te\u0301", "\u2168\ttab"])
def test_a_password_is_normalized_as_clients_do(start_headgate, password):
    server = start_headgate(environment={"HEADGATE_ADMIN_PASSWORD": password})
    server.password = password
    assert server.query("SELECT 1") == [(1,)]


def test_a_second_process_is_refused(headgate):
    second = run_headgate("sql", "--data", headgate.data, "SELECT 1")
    assert second.returncode == 1
    assert "is in use by another Headgate process" in second.stderr
    assert headgate.query("SELECT 1") == [(1,)]


def test_the_first_format_is_upgraded(headgate, sqlite_database):
    sqlite_database.execute("CREATE TABLE t (a int)")
    headgate.attach("lite", sqlite_database)
    headgate.stop()
    with contextlib.closing(sqlite3.connect(headgate.data / "metastore.db")) as database:
        database.executescript("""
            DROP TABLE foreign_names;
            DROP TABLE settings;
            UPDATE objects SET kind = 'user' WHERE kind = 'role';
            UPDATE properties SET key = 'user' || substr(key, 5)
            WHERE key IN ('role.verifier', 'role.is_administrator');
            DELETE FROM properties WHERE key LIKE 'role.%';
            DROP TABLE log_entries;
            DROP TABLE loose_folders;
            PRAGMA user_version = 1;
        """)
    headgate.start()
    assert headgate.query("""SELECT '"lite.main".t'::regclass::text""") == [('"lite.main".t',)]


def test_a_table_stays_confined_through_an_upgrade(headgate, tmp_path):
    for name in ("inside", "outside"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "x.csv").write_text("n\n1\n")
    headgate.execute(
        f"CREATE EXTERNAL LOCATION l URL '{tmp_path}/inside'",
        "CREATE USER ann; GRANT ALL PRIVILEGES ON CATALOG main TO ann",
        "GRANT ALL PRIVILEGES ON EXTERNAL LOCATION l TO ann; SET ROLE ann",
        f"CREATE TABLE t USING csv LOCATION '{tmp_path}/inside'",
    )
    headgate.stop()
    with contextlib.closing(sqlite3.connect(headgate.data / "metastore.db")) as database:
        database.executescript("""
            UPDATE properties SET key = 'table.confinement' WHERE key = 'storage.confinement';
            DROP TABLE log_entries;
            DROP TABLE loose_folders;
            PRAGMA user_version = 3;
        """)
    headgate.start()
    assert headgate.query("TABLE t") == [(1,)]
    (tmp_path / "inside" / "y.csv").symlink_to(tmp_path / "outside" / "x.csv")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        headgate.query("TABLE t")


def test_a_newer_format_is_refused_and_left_alone(headgate_sql, tmp_path):
    assert headgate_sql("CREATE CATALOG lake").returncode == 0
    path = tmp_path / "data" / "metastore.db"
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 1000")
    before = path.read_bytes()
    refused = headgate_sql("SELECT 1")
    assert refused.returncode == 1
    assert "newer version of Headgate" in refused.stderr
    assert path.read_bytes() == before


def test_a_damaged_metastore_is_named(headgate_sql, tmp_path):
    assert headgate_sql("SELECT 1").returncode == 0
    path = tmp_path / "data" / "metastore.db"
    path.write_bytes(path.read_bytes()[:5000])
    refused = headgate_sql("SELECT 1")
    assert refused.returncode == 1
    assert "metastore.db" in refused.stderr


def test_a_lost_metastore_is_not_made_anew(headgate_sql, tmp_path):
    assert headgate_sql("CREATE TABLE t (n int)").returncode == 0
    path = tmp_path / "data" / "metastore.db"
    whole = path.read_bytes()
    path.write_bytes(b"")
    assert "has lost its metastore" in headgate_sql("SELECT 1").stderr
    path.unlink()
    assert "has lost its metastore" in headgate_sql("SELECT 1").stderr
    path.write_bytes(whole)
    assert headgate_sql("TABLE t").returncode == 0


def test_secrets_open_only_with_their_key(tmp_path):
    def run(sql, key):
        environment = {"HEADGATE_SECRET_KEY": key} if key else {}
        return run_headgate("sql", "--data", tmp_path, sql, environment=environment)

    assert run(CREATE_CONNECTIONS, "ab" * 32).returncode == 0
    assert "the key does not fit" in run("SELECT 1", "cd" * 32).stderr
    assert "the key is missing" in run("SELECT 1", None).stderr
    assert "64 hexadecimal digits" in run("SELECT 1", "abcd").stderr
    assert "shop" in run("SHOW CONNECTIONS", "ab" * 32).stdout
    assert not (tmp_path / "secret-key").exists()


def test_concurrent_changes_are_all_kept(headgate):
    def create_views(worker):
        headgate.execute(*(f"CREATE VIEW v_{worker}_{n} AS SELECT {n} AS n" for n in range(20)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create_views, range(4)))
    headgate.restart()
    assert len(headgate.query("SHOW VIEWS")) == 80
