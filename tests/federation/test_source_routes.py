"""Ways of reaching a source: over TLS, through a pooler, and through another Headgate."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import psycopg
import pytest

from harness.certificates import make_certificate
from harness.headgate import quote
from harness.pgbouncer import PgbouncerServer
from harness.postgres import PostgresDatabase, PostgresServer
from harness.process import HOST, unprivileged_directory, wait_until

ROWS = 50_000
DIGITS = "(SELECT 0 AS d" + "".join(f" UNION ALL SELECT {digit}" for digit in range(1, 10)) + ")"
FILL = f"""CREATE TABLE numbers AS SELECT n, repeat('x', 100) AS padding FROM (
    SELECT 1 + a.d + 10 * b.d + 100 * c.d + 1000 * e.d + 10000 * f.d AS n
    FROM {DIGITS} a, {DIGITS} b, {DIGITS} c, {DIGITS} e, {DIGITS} f) all_numbers WHERE n <= {ROWS}"""
TOTALS = [(ROWS * (ROWS + 1) // 2, ROWS * 100)]


def totals(server, table):
    """Of all the rows, each of which crosses the link."""
    with server.connect() as connection:
        connection.execute("SET pushdown = off")
        return connection.execute(f"SELECT sum(n), sum(length(padding)) FROM {table}").fetchall()


def ask(server, database, sql):
    options = database.catalog_options() | {"query": sql}
    arguments = ", ".join(f"{name} => {quote(value)}" for name, value in options.items())
    return server.query(f"SELECT * FROM remote_query('src_connection', {arguments})")


@pytest.fixture(scope="module")
def certificates():
    directory = unprivileged_directory("headgate-certificates-")
    authority = make_certificate(directory, "authority", "Our authority")
    make_certificate(directory, "stranger", "Another authority")
    make_certificate(directory, "server", HOST, authority)
    yield directory
    shutil.rmtree(directory)


@pytest.fixture(scope="module", params=["postgres", "mysql"])
def secure(request, certificates, mysql_server_class):
    """A database whose server offers TLS, and the name of its schema."""
    certificate, key = certificates / "server.crt", certificates / "server.key"
    if request.param == "postgres":
        server = PostgresServer(ssl="on", ssl_cert_file=certificate, ssl_key_file=key)
    else:
        server = mysql_server_class(ssl_cert=certificate, ssl_key=key)
    with server:
        database = server.create_database()
        database.execute(FILL)
        yield database, "public" if request.param == "postgres" else database.dbname


def is_encrypted(server, database):
    if database.connection_type == "postgresql":
        sql = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
    else:
        sql = "SHOW SESSION STATUS LIKE 'Ssl_cipher'"
    return bool(ask(server, database, sql)[0][-1])


@pytest.mark.parametrize("mode", ["disable", "prefer", "require", "verify-full"])
def test_tls_is_used_unless_disabled(headgate, secure, certificates, mode):
    database, schema = secure
    trust = {"sslrootcert": certificates / "authority.crt"} if mode == "verify-full" else {}
    headgate.attach("src", database, sslmode=mode, **trust)
    assert totals(headgate, f"src.{schema}.numbers") == TOTALS
    assert len(headgate.query(f"SELECT n FROM src.{schema}.numbers WHERE random() >= 0 LIMIT 3")) == 3
    assert is_encrypted(headgate, database) == (mode != "disable")


def test_trust_server_certificate_stands_for_a_mode(headgate, secure, certificates):
    database, schema = secure
    authority = certificates / "authority.crt"
    headgate.attach("trusting", database, trustServerCertificate="true")
    headgate.attach("proven", database, trustServerCertificate="false", sslrootcert=authority)
    headgate.attach("unproven", database, trustServerCertificate="false")
    assert totals(headgate, f"trusting.{schema}.numbers") == TOTALS
    assert totals(headgate, f"proven.{schema}.numbers") == TOTALS
    with pytest.raises(psycopg.OperationalError, match="could not connect.*(SSL|TLS|certificate)"):
        totals(headgate, f"unproven.{schema}.numbers")
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="cannot be used together"):
        headgate.attach("both", database, trustServerCertificate="true", sslmode="disable")


@pytest.mark.parametrize(
    ("trusted", "host"),
    [("stranger", HOST), ("authority", "localhost"), ("missing", HOST), (None, HOST)],
    ids=["wrong authority", "wrong host name", "missing file", "no authority"],
)
def test_an_unproven_server_is_refused(headgate, secure, certificates, trusted, host):
    database, schema = secure
    trust = {"sslrootcert": certificates / f"{trusted}.crt"} if trusted else {}
    headgate.attach("src", database, host=host, sslmode="verify-full", **trust)
    with pytest.raises(psycopg.OperationalError, match="could not connect.*(SSL|TLS|certificate)"):
        totals(headgate, f"src.{schema}.numbers")


@pytest.fixture
def pooled(headgate, postgres_database):
    """The catalog `src` lies behind a pooler that has a single connection to lend."""
    postgres_database.execute(FILL, "CREATE VIEW slow AS SELECT 1 AS n WHERE pg_sleep(60) IS NOT NULL")
    with PgbouncerServer(postgres_database, default_pool_size=1) as pooler:
        headgate.attach("src", pooler.database)
        yield pooler.database


def test_statements_take_turns_behind_a_pooler(headgate, pooled):
    with ThreadPoolExecutor(4) as clients:
        assert list(clients.map(totals, [headgate] * 8, ["src.public.numbers"] * 8)) == [TOTALS] * 8
    joined = """SELECT count(*) FROM src.public.numbers
                JOIN (SELECT n FROM src.public.numbers WHERE random() < 2) unsent USING (n)"""
    assert headgate.query(joined) == [(ROWS,)]
    assert ("slow",) in headgate.query("SELECT table_name FROM information_schema.tables")


def test_no_setting_leaks_through_a_pooler(headgate, pooled):
    settings = "SELECT name, setting FROM pg_settings ORDER BY 1"
    before = pooled.query(settings)
    assert totals(headgate, "src.public.numbers") == TOTALS
    ask(headgate, pooled, "SELECT set_config('work_mem', '1GB', false)")
    assert [row for row in pooled.query(settings) if row not in before and row[0] != "application_name"] == []


def test_cancel_passes_through_a_pooler(headgate, pooled, postgres_database):
    asleep = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    with headgate.connect() as connection, ThreadPoolExecutor(1) as client:
        result = client.submit(connection.execute, "SELECT n FROM src.public.slow")
        wait_until(lambda: postgres_database.query(asleep), "the source to start")
        connection.cancel()
        with pytest.raises(psycopg.errors.QueryCanceled):
            result.result()
    wait_until(lambda: not postgres_database.query(asleep), "the source to stop", seconds=10)
    assert totals(headgate, "src.public.numbers") == TOTALS


def as_source(headgate, catalog="main"):
    return PostgresDatabase(headgate.port, headgate.user, headgate.password, catalog)


def test_another_headgate_is_a_source(start_headgate):
    inner, outer = start_headgate(), start_headgate()
    inner.execute(
        f"""CREATE VIEW numbers AS SELECT n, repeat('x', 100) AS padding, (n / 4.0)::numeric(9, 2) AS quarter,
            date '2024-01-01' + n % 3 AS day, 'k' || n % 2 AS kind FROM generate_series(1, {ROWS}) n"""
    )
    outer.attach("src", as_source(inner))
    assert totals(outer, "src.public.numbers") == TOTALS
    sql = """SELECT kind, max(quarter), min(day)::text FROM src.public.numbers
             WHERE n < 10 AND kind >= 'k' GROUP BY 1 ORDER BY 1"""
    expected = [("k0", Decimal("2.00"), "2024-01-01"), ("k1", Decimal("2.25"), "2024-01-01")]
    assert outer.query(sql) == expected
    with outer.connect() as connection:
        connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        assert [connection.execute(sql).fetchall() for _ in range(2)] == [expected] * 2
    listed = "SELECT column_name FROM information_schema.columns WHERE table_name = 'numbers' ORDER BY 1"
    assert outer.query(listed) == [("day",), ("kind",), ("n",), ("padding",), ("quarter",)]
    inner.execute("DROP VIEW numbers", "CREATE VIEW numbers AS SELECT 'one' AS n")
    assert outer.query("SELECT * FROM src.public.numbers") == [("one",)]


@pytest.mark.parametrize("server_count", [1, 2], ids=["itself", "each other"])
def test_headgates_may_be_attached_in_a_ring(start_headgate, postgres_database, server_count):
    postgres_database.execute(FILL)
    servers = [start_headgate("--threads", "1") for _ in range(server_count)]
    for server, following in zip(servers, servers[::-1], strict=True):
        server.attach("pg", postgres_database)
        server.attach("ring", as_source(following), connect_timeout=5)
        server.attach("ring_pg", as_source(following, "pg"), connect_timeout=5)
        server.execute("CREATE VIEW numbers AS TABLE pg.public.numbers")
    for server in servers:
        server.execute("CREATE VIEW again AS TABLE ring.public.numbers")
    tables = ["ring.public.numbers", "ring.public.again", "ring_pg.public.numbers"]
    assert [totals(servers[0], table) for table in tables] == [TOTALS] * 3
    listed = "SELECT table_schema, table_name FROM information_schema.columns WHERE column_name = 'padding'"
    assert sorted(servers[0].query(listed)) == [
        ("pg.public", "numbers"),
        ("public", "again"),
        ("public", "numbers"),
        ("ring.public", "again"),
        ("ring.public", "numbers"),
        ("ring_pg.main.public", "again"),
        ("ring_pg.main.public", "numbers"),
        ("ring_pg.public", "numbers"),
    ]
