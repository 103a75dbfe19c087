"""What all kinds of traffic share: the server, its users and its sources."""

import contextlib
import itertools

from passthrough_helpers import SourceServer

from harness.headgate import HeadgateServer, options_clause
from harness.mariadb import MariadbServer
from harness.scram import scram_verifier
from soak.sources import MariadbSource, PostgresSource, SqliteSource

USERS = ("user_0", "user_1", "user_2", "user_3")  # the members of `crowd`
LOADER = "loader"  # an administrator, who may name paths
DEFAULT_RESULT_CACHE = "1GB"  # the harness would turn it off


def password_of(user):
    return f"password-of-{user}"


class Scene(contextlib.ExitStack):
    """`calm` is a source that is never restarted, so that some links last, and no error of it is excused."""

    def __init__(self, folder, options):
        super().__init__()
        self.folder, self.options = folder, options
        self.numbers = itertools.count(1)

    def start(self):
        # Both settings make a commit outlast a kill.
        durable = {"synchronous_commit": "on", "autovacuum": "on", "shared_buffers": "32MB"}
        postgres, calm = (self.enter_context(SourceServer(**durable)) for _ in range(2))
        mariadb = self.enter_context(MariadbServer(**{"innodb-flush-log-at-trx-commit": 2}))
        flags = ("--memory", self.options.memory, "--result-cache", DEFAULT_RESULT_CACHE)
        self.server = self.enter_context(HeadgateServer(self.folder, *flags))

        self.postgres = PostgresSource("pg", "public", postgres, salt=3)
        self.calm = PostgresSource("calm", "public", calm, salt=5)
        self.restarted = (
            self.postgres,
            MariadbSource("my", "soak", mariadb, salt=7),
            SqliteSource("lite", self.folder / "source.db", self.server, salt=11),
        )
        self.sources = (*self.restarted, self.calm)
        self.create_users()
        for source in self.sources:
            self.attach(source)

    def create_users(self):
        self.server.execute(
            "CREATE GROUP crowd", "GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG main TO crowd"
        )
        for user in (*USERS, LOADER):
            verifier = scram_verifier(password_of(user), iterations=1)  # spares the clients' time
            standing = "SUPERUSER" if user == LOADER else "IN GROUP crowd"
            self.server.execute(f"CREATE USER {user} PASSWORD '{verifier}' {standing}")

    def attach(self, source):
        source.fill(self.options.clients)
        self.server.attach(
            source.catalog, source.database, **({"max_connections": 2} if source is self.calm else {})
        )
        self.server.execute(f"GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG {source.catalog} TO crowd")

    def pass_through(self, catalog, source):
        """Makes a second catalog of the source, which shares its pool."""
        options = options_clause(source.database.catalog_options() | {"passthrough": "true"})
        self.server.execute(
            f"CREATE FOREIGN CATALOG {catalog} USING CONNECTION {source.connection}{options}",
            f"GRANT PASSTHROUGH ON CATALOG {catalog} TO crowd",
        )

    def fresh(self, prefix):
        """A name that has never been used."""
        return f"{prefix}_{next(self.numbers)}"
