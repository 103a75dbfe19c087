"""A throwaway PostgreSQL 15, set up as the oracle: byte order, Unicode case mapping, UTC."""

import itertools
import shutil
import signal
from pathlib import Path

import psycopg

from harness.endpoint import Endpoint, client_environment
from harness.process import HOST, Daemon, free_port, run_checked, unprivileged, unprivileged_directory

PROGRAMS = Path("/usr/lib/postgresql/15/bin")
USER = "tester"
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


class PostgresServer:
    """Runs for the length of a `with` block. Keyword arguments are further server settings."""

    def __init__(self, **settings):
        self.settings = SETTINGS | settings
        self.numbers = itertools.count(1)

    def __enter__(self):
        self.directory = unprivileged_directory("headgate-postgres-")
        self.port = free_port()
        self.maintenance = PostgresDatabase(self.port, USER, PASSWORD, "postgres")
        self._initialize()
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.directory)

    def start(self):
        settings = [f"--{name}={value}" for name, value in self.settings.items()]
        command = [PROGRAMS / "postgres", "-D", "data", "-p", str(self.port), *settings]
        self.daemon = Daemon(command, self.directory / "log", **self._process_options())
        self.daemon.wait_until_ready(self._accepts_connections)

    def stop(self):
        """Drops every connection at once. `start` brings the server back on the same port."""
        self.daemon.stop(signal.SIGINT)

    def create_database(self, name=None):
        name = name or f"test_{next(self.numbers)}"
        self.maintenance.execute(f'CREATE DATABASE "{name}" STRATEGY file_copy')
        return PostgresDatabase(self.port, USER, PASSWORD, name)

    def drop_database(self, database):
        self.maintenance.execute(f'DROP DATABASE "{database.dbname}" WITH (FORCE)')

    def _process_options(self):
        return {"cwd": self.directory, "env": client_environment(), **unprivileged()}

    def _initialize(self):
        (self.directory / "password").write_text(PASSWORD)
        command = [PROGRAMS / "initdb", "--pgdata=data", "--no-sync", "--encoding=UTF8"]
        command += ["--locale=C", "--lc-ctype=C.UTF-8"]
        command += [f"--username={USER}", "--pwfile=password", "--auth=scram-sha-256"]
        run_checked(command, **self._process_options())

    def _accepts_connections(self):
        return psycopg.pq.PGconn.ping(self.maintenance.conninfo().encode()) == psycopg.pq.Ping.OK
