"""Many clients append to one Delta table, and read it meanwhile."""

from pathlib import Path

from fault_helpers import Ledger

from soak import questions
from soak.traffic import ledger
from soak.traffic.kind import Kind
from writing.writing_support import files_of, location_of, read_with_deltalake


def see_whole_transactions(client):
    least = len(client.kind.ledger.acknowledged)
    count, total = client.link.execute("SELECT count(*), coalesce(sum(id), 0) FROM ledger").fetchone()
    assert total == 0 and count >= 2 * least, f"{count} rows that sum to {total}, after {least} commits"


def vacuum(connection, table):
    """LITE deletes only what the log names, so a file that a failed write has left behind stays."""
    connection.execute("SET vacuum_retention_check = false")
    connection.execute(f"VACUUM {table} LITE RETAIN 0 HOURS")


def assert_no_stray_files(connection, table):
    vacuum(connection, table)
    location = location_of(connection, table)
    found = {path for path in Path(location).rglob("*") if path.is_file() and "_delta_log" not in path.parts}
    strays = found - {Path(uri.removeprefix("file://")) for uri in files_of(location)}
    assert not strays, f"{table} has {len(strays)} stray files, such as {strays.pop()}"


class Writes(Kind):
    name = "writes"
    share = 2
    acts = (*ledger.ACTS, *(see_whole_transactions,) * 8, questions.copy_to_temporary_table)
    leavings = ledger.LEAVINGS

    def __init__(self, scene):
        super().__init__(scene)
        self.ledger = Ledger()
        scene.server.execute("CREATE TABLE ledger (id bigint)", "GRANT MODIFY ON TABLE ledger TO crowd")

    def check_at_rest(self):
        self.ledger.check(self.scene.server)

    def check_at_end(self):
        with self.scene.server.connect() as connection:
            connection.execute("OPTIMIZE ledger")
            numbers = read_with_deltalake(location_of(connection, "ledger"))["id"].to_pylist()
            assert sorted(numbers) == sorted(sign * n for n in self.ledger.acknowledged for sign in (1, -1))
            assert_no_stray_files(connection, "ledger")
