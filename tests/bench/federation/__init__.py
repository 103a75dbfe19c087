"""The benchmark of queries across sources: Headgate, its rivals and hand-written fragments."""
