"""A PostgreSQL or MariaDB database, as Headgate reaches it through that database's ODBC driver."""

from dataclasses import dataclass

DRIVERS = {"postgresql": "PostgreSQL Unicode", "mysql": "MariaDB Unicode"}


@dataclass
class OverOdbc:
    database: object

    connection_type = "odbc"

    def connection_options(self):
        source = self.database
        string = f"Driver={{{DRIVERS[source.connection_type]}}};Server={source.host};Port={source.port}"
        return {
            "connection_string": f"{string};Database={source.dbname};Uid={source.user};Pwd={source.password}"
        }

    def catalog_options(self):
        return {}
