"""A throwaway PostgreSQL 15, set up as the oracle: byte order, Unicode case mapping, UTC."""

import signal

import psycopg

from harness.endpoint import PROGRAMS, Endpoint, client_environment
from harness.process import HOST, Daemon, DatabaseServer, run_checked, unprivileged
from harness.scram import scram_verifier

PASSWORD = "postgres-secret"
SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "timezone": "UTC",
    "datestyle": "ISO, MDY",
    "fsync": "off",
    "full_page_writes": "off",
    "synchronous_commit": "off",
    "jit": "off",
}


class PostgresDatabase(Endpoint):
    connection_type = "postgresql"

    def connection_options(self):
        return {"host": self.host, "port": self.port, "user": self.user, "password": self.password}

    def catalog_options(self):
        return {"database": self.dbname}


class PostgresServer(DatabaseServer):
    default_settings = SETTINGS
    stop_signal = signal.SIGINT  # which does not wait for clients to leave
    user = "tester"

    def initialize(self):
        self.maintenance = PostgresDatabase(self.port, self.user, PASSWORD, "postgres")
        (self.directory / "password").write_text(PASSWORD)
        command = [PROGRAMS / "initdb", "--pgdata=data", "--no-sync", "--encoding=UTF8"]
        command += ["--locale=C", "--lc-ctype=C.UTF-8"]
        command += [f"--username={self.user}", "--pwfile=password", "--auth=scram-sha-256"]
        run_checked(command, **self._process_options())

    def start(self):
        command = [PROGRAMS / "postgres", "-D", "data", "-p", str(self.port), *self.flags()]
        self.daemon = Daemon(command, self.directory / "log", **self._process_options())
        self.daemon.wait_until_ready(self._accepts_connections)

    def cheapen_password(self):
        """A client then hashes it once for each log-in, and not 4,096 times."""
        verifier = scram_verifier(PASSWORD, iterations=1)
        self.maintenance.execute(f"ALTER ROLE {self.user} PASSWORD '{verifier}'")

    def create_database(self, name=None):
        name = name or next(self.database_names)
        self.maintenance.execute(f'CREATE DATABASE "{name}" STRATEGY file_copy')
        return PostgresDatabase(self.port, self.user, PASSWORD, name)

    def drop_database(self, database):
        self.maintenance.execute(f'DROP DATABASE "{database.dbname}" WITH (FORCE)')

    def _process_options(self):
        return {"cwd": self.directory, "env": client_environment(), **unprivileged()}

    def _accepts_connections(self):
        return psycopg.pq.PGconn.ping(self.maintenance.conninfo().encode()) == psycopg.pq.Ping.OK


class StandbyServer(PostgresServer):
    """A copy of a running server, which follows it until it is promoted."""

    def __init__(self, primary):
        super().__init__(**primary.settings)
        self.primary = primary

    def initialize(self):
        self.maintenance = PostgresDatabase(self.port, self.user, PASSWORD, "postgres")
        command = [PROGRAMS / "pg_basebackup", "--pgdata=data", "--no-sync", "--checkpoint=fast"]
        command += ["--write-recovery-conf", f"--dbname={self.primary.maintenance.conninfo()}"]
        run_checked(command, **self._process_options())
