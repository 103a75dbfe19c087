"""A source that dies or freezes anywhere in a read gives an error that names it, never a short result."""

import re
from dataclasses import dataclass

import psycopg
import pyarrow
import pytest
from pyarrow import parquet

from harness.faulty_link import FaultyLink
from harness.odbc import OverOdbc
from harness.process import wait_until

ROWS = 300_000
KEYS = [f"{n:032}" for n in range(3, ROWS, 20)]  # too many bytes for one query
WANTED = pyarrow.schema({"code": pyarrow.string(), "one": pyarrow.int32()})
KEY_LIST = rb" IN \(|= ANY"


@dataclass
class Read:
    sql: str
    answer: int
    sign: bytes  # matches the requests to the source at least `least` times, if it is read this way
    least: int = 1


# repeat() is not sent to any source, so these have to fetch the rows.
READS = {
    "scan": Read(
        "SELECT sum(length(repeat(padding, n % 2))) FROM {} WHERE n <= 40000", 20_000 * 100, b"40000"
    ),
    "keys": Read(
        "SELECT sum(length(repeat(padding, one))) FROM {} JOIN wanted USING (code)",
        len(KEYS) * 100,
        KEY_LIST,
        2,
    ),
    "slices": Read("SELECT sum(length(repeat(padding, n % 2))) FROM {}", ROWS * 50, b"ctid", least=2),
}
CASES = [
    *((kind, "scan") for kind in ("postgres", "mariadb", "postgres_odbc", "mariadb_odbc")),
    ("postgres", "keys"),
    ("mariadb", "keys"),
    ("postgres", "slices"),
]
# The sessions that run a query or sit in a transaction.
BUSY = {
    "postgresql": """SELECT pid FROM pg_stat_activity WHERE datname = current_database()
                     AND pid <> pg_backend_pid() AND backend_type = 'client backend' AND state <> 'idle'""",
    "mysql": """SELECT id FROM information_schema.processlist
                WHERE id <> connection_id() AND user = 'tester' AND command <> 'Sleep'
                UNION SELECT trx_mysql_thread_id FROM information_schema.innodb_trx""",
}


@pytest.fixture(scope="module")
def databases(postgres, mariadb):
    pg, my = postgres.create_database(), mariadb.create_database()
    table = "CREATE TABLE numbers (n int PRIMARY KEY, code varchar(32) UNIQUE, padding varchar(100))"
    rows = "INSERT INTO numbers SELECT seq, lpad(concat(seq), 32, '0'), repeat('x', 100) FROM "
    pg.execute(table, rows + f"generate_series(1, {ROWS}) seq", "ANALYZE numbers")
    my.execute(table, rows + f"seq_1_to_{ROWS}", "ANALYZE TABLE numbers")
    return {"postgres": pg, "mariadb": my}


@pytest.mark.parametrize("fault", ["killed", "frozen"])
@pytest.mark.parametrize(("kind", "read"), CASES)
def test_a_broken_read_is_an_error(headgate, databases, tmp_path, kind, read, fault):
    product, _, is_over_odbc = kind.partition("_")
    database, read = databases[product], READS[read]
    table = f"{'public' if product == 'postgres' else database.dbname}.numbers"
    parquet.write_table(
        pyarrow.table({"code": KEYS, "one": [1] * len(KEYS)}, WANTED), tmp_path / "wanted.parquet"
    )
    headgate.add_parquet_table("wanted", tmp_path / "wanted.parquet")
    with FaultyLink(database) as link:
        source = OverOdbc(link.database) if is_over_odbc else link.database
        headgate.attach("src", source)
        headgate.attach("hasty", source, statement_timeout=1)
        for catalog in ("src", "hasty"):
            assert headgate.query(f"SELECT n FROM {catalog}.{table} WHERE n = 1") == [(1,)]
        link.watch()
        assert headgate.query(read.sql.format(f"src.{table}")) == [(read.answer,)]
        assert len(re.findall(read.sign, link.requests)) >= read.least
        whole = link.answered_bytes

        catalog, shares = ("hasty", [0.3]) if fault == "frozen" else ("src", [0.1, 0.5, 0.9])
        for share in shares:
            link.watch(fault, after_bytes=int(whole * share))
            try:
                rows = headgate.query(read.sql.format(f"{catalog}.{table}"))
            except psycopg.OperationalError as error:
                assert f'catalog "{catalog}"' in str(error)
            else:
                # A driver that fails before it has given a row is asked once more, on a new connection.
                assert is_over_odbc and fault == "killed" and rows == [(read.answer,)]
                assert link.answered_bytes > whole
            link.watch()
            assert headgate.query(f"SELECT n FROM {catalog}.{table} WHERE n = 1") == [(1,)]
        busy = BUSY[database.connection_type]
        wait_until(lambda: not database.query(busy), "the source to stop", seconds=10)


@pytest.mark.parametrize(
    ("product", "request_bytes"),
    [("postgres", b"ROLLBACK"), ("mariadb", b"ROLLBACK"), ("mariadb", b"SET NAMES")],
)
def test_a_connection_that_freezes_outside_a_read_is_replaced(headgate, databases, product, request_bytes):
    database = databases[product]
    sql = f"SELECT n FROM src.{'public' if product == 'postgres' else database.dbname}.numbers WHERE n = 1"
    with FaultyLink(database) as link:
        headgate.attach("src", link.database, max_connections=1, connect_timeout=1, pool_timeout=10)
        link.watch("frozen", after_request=request_bytes)
        with headgate.connect() as session:
            if request_bytes == b"ROLLBACK":
                session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
                assert session.execute(sql).fetchall() == [(1,)]
            else:
                with pytest.raises(psycopg.errors.ConnectionFailure, match="did not answer"):
                    session.execute(sql)
        wait_until(lambda: link.answered_bytes > link.after_bytes, "the connection to freeze")
        assert headgate.query(sql) == [(1,)]
