"""A throwaway MariaDB with Debian's defaults for text: utf8mb4, compared without regard to case."""

from dataclasses import dataclass

import pymysql
from pymysql.constants import CLIENT

from harness.process import HOST, Daemon, DatabaseServer, run_checked, unprivileged

USER = "tester"
PASSWORD = "mariadb-secret"
SETTINGS = {
    "character-set-server": "utf8mb4",
    "collation-server": "utf8mb4_general_ci",
    "default-time-zone": "+00:00",
    "innodb-doublewrite": "0",
    "innodb-flush-log-at-trx-commit": "0",
    "innodb-flush-method": "nosync",
    "innodb-log-file-size": "16M",
    "skip-name-resolve": "1",
}
ACCOUNT = f"""
CREATE USER IF NOT EXISTS '{USER}'@'{HOST}' IDENTIFIED BY '{PASSWORD}';
GRANT ALL ON *.* TO '{USER}'@'{HOST}' WITH GRANT OPTION;
"""


@dataclass
class MariadbDatabase:
    """In a foreign catalog, `dbname` is the name of the schema."""

    port: int
    dbname: str | None
    user: str = USER
    password: str = PASSWORD
    host: str = HOST

    connection_type = "mysql"

    def connection_options(self):
        return {"host": self.host, "port": self.port, "user": self.user, "password": self.password}

    def catalog_options(self):
        return {}

    def connect(self, **options):
        options = {"autocommit": True, "client_flag": CLIENT.MULTI_STATEMENTS} | options
        return pymysql.connect(database=self.dbname, **self.connection_options(), **options)

    def execute(self, *statements):
        """Runs the statements in one new session. Each may be a whole script."""
        with self.connect() as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
                while cursor.nextset():
                    pass

    def query(self, sql, parameters=None):
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            return list(cursor.fetchall())


class MariadbServer(DatabaseServer):
    default_settings = SETTINGS
    is_mariadb = True
    program = "/usr/sbin/mariadbd"

    def initialize(self):
        self.maintenance = MariadbDatabase(self.port, None)
        (self.directory / "account.sql").write_text(ACCOUNT)
        command = ["mariadb-install-db", *self._common_arguments(), "--skip-test-db"]
        run_checked(command, cwd=self.directory, **unprivileged())

    def start(self):
        command = [self.program, *self._common_arguments()]
        command += [f"--bind-address={HOST}", f"--port={self.port}", f"--socket={self.directory}/socket"]
        command += [f"--init-file={self.directory}/account.sql"]
        self.daemon = Daemon(command, self.directory / "log", cwd=self.directory, **unprivileged())
        self.daemon.wait_until_ready(lambda: "ready for connections" in self.daemon.log())

    def create_database(self, name=None):
        name = name or next(self.database_names)
        self.maintenance.execute(f"CREATE DATABASE `{name}`")
        return MariadbDatabase(self.port, name)

    def _common_arguments(self):
        # Servers that share a folder for temporary files delete one another's when they start.
        places = [f"--datadir={self.directory}/data", f"--tmpdir={self.directory}"]
        return ["--no-defaults", *places, *self.flags()]
