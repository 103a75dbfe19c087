"""The source, and the ways to reach it that race each other."""

import contextlib
import dataclasses
import tempfile
from pathlib import Path

from harness.certificates import make_certificate
from harness.endpoint import PROGRAMS, Endpoint, client_environment
from harness.headgate import HeadgateServer, options_clause
from harness.pgbouncer import PgbouncerServer
from harness.postgres import PostgresServer
from harness.process import HOST, run_checked
from harness.scram import scram_verifier
from harness.usage import cpu_seconds

SCALE = 10
MOST_CLIENTS = 500
USER, PASSWORD = "application", "password-of-application"
# Log-ins are not measured, and 500 of them at the usual 4,096 iterations would take longer than a turn.
VERIFIER = scram_verifier(PASSWORD, iterations=1)


@dataclasses.dataclass
class Source:
    database: Endpoint
    certificate: Path


@dataclasses.dataclass(frozen=True)
class Setup:
    """What a case changes in the default settings of every proxy."""

    tls: bool = False  # on both sides

    @property
    def sslmode(self):
        return "require" if self.tls else "disable"


@dataclasses.dataclass
class Contestant:
    name: str
    endpoint: Endpoint
    pid: int | None = None  # of the proxy, if there is one
    administrator: HeadgateServer | None = None

    def cpu_seconds(self):
        return cpu_seconds(self.pid) if self.pid else 0


@contextlib.contextmanager
def start_source():
    settings = {"max_connections": MOST_CLIENTS + 200, "shared_buffers": "512MB", "autovacuum": "off"}
    with PostgresServer(**settings) as server:
        certificate = make_certificate(server.directory, "server", HOST)
        server.maintenance.execute(
            f"ALTER SYSTEM SET ssl_cert_file = '{certificate}'",
            f"ALTER SYSTEM SET ssl_key_file = '{certificate.with_suffix('.key')}'",
            "ALTER SYSTEM SET ssl = on",
            "SELECT pg_reload_conf()",
            f"CREATE USER {USER} SUPERUSER PASSWORD '{VERIFIER}'",
        )
        database = dataclasses.replace(server.create_database("shop"), user=USER, password=PASSWORD)
        command = [PROGRAMS / "pgbench", "--initialize", "--init-steps=dtGvp", f"--scale={SCALE}"]
        run_checked([*command, database.conninfo()], env=client_environment())
        database.execute("CREATE UNLOGGED TABLE arrivals (id int, note text)", "CHECKPOINT")
        yield Source(database, certificate)


@contextlib.contextmanager
def start_pgbouncer(program, source, setup):
    settings = {"max_client_conn": 2 * MOST_CLIENTS}
    settings |= {"client_tls_sslmode": setup.sslmode, "server_tls_sslmode": setup.sslmode}
    if setup.tls:
        settings["client_tls_cert_file"] = source.certificate
        settings["client_tls_key_file"] = source.certificate.with_suffix(".key")
    name = run_checked([program, "--version"]).splitlines()[0]
    with PgbouncerServer(source.database, program, VERIFIER, **settings) as server:
        yield Contestant(name, server.database, server.daemon.process.pid)


@contextlib.contextmanager
def start_headgate(name, binary, source, setup):
    options = source.database.connection_options() | {"sslmode": setup.sslmode}
    with tempfile.TemporaryDirectory() as folder, HeadgateServer(Path(folder), binary=binary) as server:
        server.execute(
            f"CREATE CONNECTION shop TYPE postgresql{options_clause(options)}",
            "CREATE FOREIGN CATALOG shop USING CONNECTION shop OPTIONS (database 'shop', passthrough 'true')",
            f"CREATE USER {USER} PASSWORD '{VERIFIER}'",
            f"GRANT USE CATALOG, PASSTHROUGH ON CATALOG shop TO {USER}",
        )
        yield Contestant(name, dataclasses.replace(source.database, port=server.port), server.pid, server)
