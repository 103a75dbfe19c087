"""PostgreSQL with postgres_fdw and mysql_fdw.

It is the server that is also the PostgreSQL source. Its own tables stand for the lake, with their indexes,
and it reaches the same tables as foreign ones over loopback.

mysql_fdw cannot estimate a MariaDB table: it says 1000 rows, or 1 with use_remote_estimate. That leads to
nested loops that take hours, so each query is tried with and without them, and the faster way is kept.
"""

import math

from bench.federation.engine import LAKE, MARIADB, POSTGRES, WireEngine
from harness.headgate import options_clause

FETCH_SIZE = 10_000
POSTGRES_OPTIONS = {
    "use_remote_estimate": "true",
    "async_capable": "true",
    "fdw_tuple_cost": 0.2,  # the default from PostgreSQL 17, which makes it push more aggregates down
    "options": "-c cursor_tuple_fraction=1",  # It reads through cursors, but wants all their rows.
}
# The statistics that ANALYZE would find, without pulling every row. mysql_fdw could not gather any.
SHARE_STATISTICS = """
    CREATE TEMP VIEW twins AS
        SELECT remote.oid AS remote, own.oid AS own, own.relpages AS pages, own.reltuples AS tuples
        FROM pg_class remote JOIN pg_class own USING (relname)
        WHERE remote.relkind = 'f' AND own.relnamespace = 'public'::regnamespace;
    UPDATE pg_class SET relpages = pages, reltuples = tuples FROM twins WHERE oid = remote;
    INSERT INTO pg_statistic SELECT remote, {columns} FROM pg_statistic JOIN twins ON starelid = own;
"""
STATISTICS_COLUMNS = """
    SELECT string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute
    WHERE attrelid = 'pg_statistic'::regclass AND attnum > 1
"""


class Wrappers(WireEngine):
    name = "FDW"
    warm_ups = 2

    def start(self):
        self.connect(self.link.postgres)
        self.fetch("CREATE EXTENSION postgres_fdw; CREATE EXTENSION mysql_fdw")
        for link in self.setting.links:
            own_options = POSTGRES_OPTIONS | {"dbname": link.postgres.dbname}
            self.attach(f"pg{link.delay}", "postgres_fdw", link.postgres, "public", "user", own_options)
            self.attach(f"my{link.delay}", "mysql_fdw", link.mariadb, "tpch", "username", {})
        self.fetch(SHARE_STATISTICS.format(columns=self.fetch(STATISTICS_COLUMNS)[0][0]))
        self.fetch("CREATE SCHEMA spread; SET search_path = spread")
        self.version = f"PostgreSQL {self.fetch('SHOW server_version')[0][0].split()[0]}"

    def attach(self, name, wrapper, source, schema, user_option, own_options):
        options = {"host": source.host, "port": source.port, "fetch_size": FETCH_SIZE} | own_options
        login = {user_option: source.user, "password": source.password}
        self.fetch(f"""
            CREATE SERVER {name} FOREIGN DATA WRAPPER {wrapper}{options_clause(options)};
            CREATE USER MAPPING FOR CURRENT_USER SERVER {name}{options_clause(login)};
            CREATE SCHEMA {name};
            IMPORT FOREIGN SCHEMA {schema} FROM SERVER {name} INTO {name}""")

    def use(self, link, layout):
        super().use(link, layout)
        self.times = {}

    def run(self, query, seconds):
        times = self.times.setdefault(query.name, {"off": 0, "on": 0})
        nested_loops = min(times, key=times.get)
        if not times[nested_loops] and (other := max(times.values())):
            seconds = min(seconds, other / 1000)
        times[nested_loops] = math.inf
        self.fetch(f"SET enable_nestloop = {nested_loops}")
        times[nested_loops], rows = super().run(query, seconds)
        return times[nested_loops], rows

    def schema(self, place):
        return {LAKE: "public", POSTGRES: f"pg{self.link.delay}", MARIADB: f"my{self.link.delay}"}[place]
