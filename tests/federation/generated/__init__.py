"""Random queries across sources, with pushdown and without, against a PostgreSQL that holds all the rows."""
