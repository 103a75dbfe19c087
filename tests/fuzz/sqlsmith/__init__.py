"""SQLsmith against Headgate: see tests/README.md."""
