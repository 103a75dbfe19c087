"""A short run of the generator of queries across sources."""

from federation.generated.comparison import compare

SENT = {
    "pg": ["filter", "join", "outer", "subquery", "aggregate", "window", "sort", "limit", "keys"],
    "my": ["filter", "join", "outer", "aggregate", "sort", "limit", "keys"],
    "lite": ["filter", "join", "keys"],
    "pg_odbc": ["filter", "aggregate"],
    "my_odbc": ["filter", "aggregate"],
}


def test_generated_queries(headgate, postgres, mariadb, tmp_path):
    tally = compare(1, 500, headgate, postgres, mariadb, tmp_path, explained_share=1)
    assert not tally.differences, tally.report()
    assert tally.share("rows") >= 0.7, tally.report()
    for catalog, operators in SENT.items():
        assert all(tally.sent["all", catalog, operator] for operator in operators), tally.report()


def test_random_queries_see_only_what_policies_let_through(headgate, postgres, mariadb, tmp_path):
    tally = compare(2, 300, headgate, postgres, mariadb, tmp_path, explained_share=0, has_policies=True)
    assert not tally.differences, tally.report()
    assert tally.share("rows") > 0.7
