"""Data and query texts are made or fetched when first needed, and kept in .cache."""

import shutil
import sys

from harness import ROOT
from harness.process import run_checked

# The extensions need an older DuckDB than the one that is timed, so they are installed apart.
EXTENSION_VERSION = "1.5.5"
LOAD_EXTENSION = """
import pathlib, duckdb
duckdb.load_extension(str(next(pathlib.Path({packages!r}).rglob("*.duckdb_extension"))))
"""
WRITE_QUERIES = """
for number, text in duckdb.sql("SELECT query_nr, query FROM {suite}_queries()").fetchall():
    pathlib.Path(f"q{{number:02}}.sql").write_text(text)
"""


def cached_folder(suite, name, fill):
    """The folder gets its name only once `fill` has finished, so an interrupted run leaves no half of one."""
    folder = ROOT / ".cache" / suite / name
    if not folder.exists():
        unfinished = folder.with_name(f"{name}.unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        fill(unfinished)
        unfinished.rename(folder)
    return folder


def extension_packages(suite):
    """A folder for PYTHONPATH, with DuckDB's extension of that name and the DuckDB that it needs."""

    def install(target):
        package = f"duckdb-extension-{suite}=={EXTENSION_VERSION}"
        run_checked([sys.executable, "-m", "pip", "install", f"--target={target}", package])

    return cached_folder(suite, "generator", install)


def run_with_extension(suite, script, folder):
    """Runs Python in the folder, with DuckDB's extension for the suite loaded, and returns its output."""
    packages = str(extension_packages(suite))
    program = LOAD_EXTENSION.format(packages=packages) + script
    return run_checked([sys.executable, "-c", program], cwd=folder, env={"PYTHONPATH": packages})


def query_texts(suite, names):
    def fetch(folder):
        run_with_extension(suite, WRITE_QUERIES.format(suite=suite), folder)

    folder = cached_folder(suite, "queries", fetch)
    return {name: (folder / f"{name}.sql").read_text() for name in names}
