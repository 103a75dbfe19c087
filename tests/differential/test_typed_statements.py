"""A short run of the typed statement generator."""

import pytest

from differential.typed.comparison import Tally, compare


@pytest.mark.parametrize("seed", range(4))
def test_typed_statements(seed, headgate, postgres_database, tmp_path):
    tally = Tally()
    compare(seed, 1500, headgate, postgres_database, tmp_path, tally)
    assert not tally.differences, tally.report()
    assert tally.share("refused") < 0.01, tally.report()
    assert tally.share("rows") >= 0.7, tally.report()
