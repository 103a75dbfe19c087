"""Typed random statements, run on Headgate and on PostgreSQL. `tests/differential/run` is the long run."""
