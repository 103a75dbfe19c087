"""Headgate, with its default settings but for the cache of results."""

from bench import sources
from bench.federation.engine import LAKE, WireEngine
from harness.headgate import HeadgateServer


class Headgate(WireEngine):
    name = "Headgate"
    is_rival = False

    def start(self):
        server = self.enter_context(HeadgateServer(self.directory, f"--threads={self.setting.threads}"))
        server.execute("CREATE CATALOG lake", f"CREATE SCHEMA {LAKE}")
        sources.add_parquet_tables(server, self.setting.files, LAKE)
        for link in self.setting.links:
            server.attach(f"pg{link.delay}", link.postgres)
            server.attach(f"my{link.delay}", link.mariadb)
        self.connect(server, sslmode="disable")  # No other engine has TLS.
        self.fetch("SET use_cached_result = false")

    def explain(self, query):
        return "\n".join(line for (line,) in self.fetch(f"EXPLAIN ANALYZE {self.translate(query.sql)}"))
