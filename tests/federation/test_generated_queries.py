"""A short run of the generator of queries across sources."""

import pytest

from federation.generated.comparison import compare


@pytest.mark.parametrize("seed", [1])
def test_generated_queries(seed, headgate, postgres, mariadb, tmp_path):
    tally = compare(seed, 400, headgate, postgres, mariadb, tmp_path, explained_share=0.4)
    assert not tally.differences, tally.report()
    assert tally.share("rows") >= 0.7, tally.report()
    for catalog in ("pg", "my", "lite"):
        assert tally.sent["all", catalog, "filter"], tally.report()
