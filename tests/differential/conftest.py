import pytest

from harness.paired import Servers


@pytest.fixture
def servers(headgate, postgres_database, tmp_path):
    with headgate.connect() as ours, postgres_database.connect() as theirs:
        yield Servers(ours, theirs, tmp_path / "t.parquet")
