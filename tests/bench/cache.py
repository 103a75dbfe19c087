"""Data and query texts are made or fetched when first needed, and kept in .cache."""

import fcntl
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
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f".{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another process may be filling it
        if not folder.exists():
            unfinished = folder.with_name(f"{folder.name}.unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            fill(unfinished)
            unfinished.rename(folder)
    return folder


def derived_folder(files, name, fill):
    """For what is made from a suite's files. It is inside their folder, so that it goes when they do."""
    return cached_folder(next(iter(files.values())).parent, name, fill)


def package_folder(suite, name, requirement):
    """A folder for PYTHONPATH, with that package from PyPI and all that it needs."""

    def install(target):
        run_checked([sys.executable, "-m", "pip", "install", f"--target={target}", requirement])

    return cached_folder(suite, name, install)


def extension_packages(suite):
    """DuckDB's extension of that name, and the DuckDB that it needs."""
    return package_folder(suite, "generator", f"duckdb-extension-{suite}=={EXTENSION_VERSION}")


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
