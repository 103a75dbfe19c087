"""A throwaway MySQL 8 or later that stands in for MariaDB. Its account uses caching_sha2_password."""

from harness.mariadb import ACCOUNT, MariadbDatabase, MariadbServer
from harness.process import run_checked, unprivileged

SETTINGS = {
    "default-time-zone": "+00:00",
    "innodb-doublewrite": "OFF",
    "innodb-flush-log-at-trx-commit": "0",
    "skip-name-resolve": "1",
    "skip-log-bin": "1",
    "mysqlx": "OFF",
    "cte-max-recursion-depth": "10000000",
}


class MysqlServer(MariadbServer):
    default_settings = SETTINGS
    is_mariadb = False

    def __init__(self, program, **settings):
        super().__init__(**settings)
        self.program = program

    def initialize(self):
        self.maintenance = MariadbDatabase(self.port, None)
        (self.directory / "account.sql").write_text(ACCOUNT)
        command = [self.program, *self._common_arguments(), "--initialize-insecure"]
        run_checked(command, cwd=self.directory, **unprivileged())
