"""The sqllogictest runner. tests/README.md describes the format of its files."""
