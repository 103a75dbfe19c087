"""The fixtures that every test may use, and the collection of SQL and C tests."""

import contextlib
import functools
import gc
import itertools
import signal
from pathlib import Path

import pytest

from harness.headgate import HeadgateServer, run_headgate
from harness.mariadb import MariadbServer
from harness.minio import MinioServer
from harness.mysql import MysqlServer
from harness.postgres import PostgresServer
from harness.sqlite import SqliteDatabase
from harness.sqllogic.collect import SqlFile
from harness.unit import UnitFile


def pytest_addoption(parser):
    parser.addoption("--no-io-uring", action="store_true", help="relay pass-through with epoll alone")
    parser.addoption(
        "--complete", action="store_true", help="write PostgreSQL's answers into the given .test files"
    )
    parser.addoption("--spilling", action="store_true", help="also run .test files with everything spilled")
    parser.addoption("--passthrough", action="store_true", help="pass the client programs' `shop` through")
    parser.addoption("--mysqld", type=Path, help="a MySQL server program to run in place of MariaDB")
    parser.addoption("--counts-file", type=Path, help='where to write "N passed, N failed"')


def pytest_configure():
    # Being told to stop must stop the servers too, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def pytest_collection_finish():
    # Results of many rows would have the collector go over every module and case again and again.
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_terminal_summary(terminalreporter, exitstatus, config):
    def cases(outcome):
        return {report.nodeid for report in terminalreporter.stats.get(outcome, [])}

    if path := config.getoption("--counts-file"):
        # A case whose server crashed has passed, and then failed while it was being cleaned up.
        failed = cases("failed") | cases("error")
        failed_count = max(len(failed), int(exitstatus != pytest.ExitCode.OK))
        path.write_text(f"{len(cases('passed') - failed)} passed, {failed_count} failed\n")


def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".test":
        return SqlFile.from_parent(parent, path=file_path)
    if file_path.name.endswith("_test.c"):
        return UnitFile.from_parent(parent, path=file_path)
    return None


@pytest.fixture(scope="session")
def postgres():
    """Its password is cheap to check, as most tests connect to it several times."""
    with PostgresServer() as server:
        server.cheapen_password()
        yield server


@pytest.fixture
def postgres_database(postgres):
    database = postgres.create_database()
    yield database
    postgres.drop_database(database)


@pytest.fixture(scope="session")
def mysql_server_class(pytestconfig):
    """Makes MariaDB servers, or MySQL servers if --mysqld is given."""
    program = pytestconfig.getoption("--mysqld")
    return functools.partial(MysqlServer, program) if program else MariadbServer


@pytest.fixture(scope="session")
def mariadb(mysql_server_class):
    with mysql_server_class() as server:
        yield server


@pytest.fixture
def mariadb_database(mariadb):
    return mariadb.create_database()


@pytest.fixture(scope="session")
def minio():
    if not MinioServer.program.exists():
        pytest.skip("MinIO is not installed; see install_minio in tests/setup.sh")
    with MinioServer() as server:
        yield server


@pytest.fixture
def sqlite_database(tmp_path):
    return SqliteDatabase(tmp_path / "source.db")


@pytest.fixture
def start_headgate(tmp_path):
    """Starts a server with further flags and variables, on a data folder of its own."""
    numbers = itertools.count(1)
    with contextlib.ExitStack() as servers:

        def start(*arguments, environment=None):
            directory = tmp_path / f"server_{next(numbers)}"
            return servers.enter_context(HeadgateServer(directory, *arguments, environment=environment))

        yield start


@pytest.fixture
def headgate(start_headgate):
    return start_headgate()


@pytest.fixture(scope="module")
def module_headgate(tmp_path_factory):
    """One server for all the tests of a file."""
    with HeadgateServer(tmp_path_factory.mktemp("server")) as server:
        yield server
        server.check_journals_for_secrets()


@pytest.fixture
def headgate_sql(tmp_path):
    """Runs `headgate sql` with the given arguments, each time on the same data folder."""
    return lambda *arguments: run_headgate("sql", "--data", tmp_path / "data", *arguments)
