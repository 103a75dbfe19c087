"""The pytest plugin of tests/run-sanitized. Each process that a test starts writes its sanitizer's report to
a file named for the test, and the test during which a report appears fails with its text."""

import os
import re
from pathlib import Path

import pytest

OPTION_VARIABLES = ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS")
SHOWN_CHARACTERS = 8000


def pytest_addoption(parser):
    parser.addoption("--reports", type=Path, required=True, help="the folder for the sanitizers' reports")


def pytest_configure(config):
    config.pluginmanager.register(Reports(config.getoption("--reports")))


class Reports:
    def __init__(self, parent):
        self.folder = parent.resolve() / os.environ.get("PYTEST_XDIST_WORKER", "main")
        self.options = {variable: os.environ.get(variable, "") for variable in OPTION_VARIABLES}
        self.seen = set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item):
        name = re.sub(r"[^\w.]+", "-", f"{item.path.stem}-{item.name}", flags=re.ASCII)[:120]
        self.folder.mkdir(exist_ok=True)
        for variable, options in self.options.items():
            os.environ[variable] = f"{options}:log_path='{self.folder / name}'"

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self):
        """The test's servers have stopped by now, and so have been checked for leaks."""
        try:
            return (yield)
        finally:
            self.fail_on_new_reports()

    def fail_on_new_reports(self):
        paths = set(self.folder.glob("*")) - self.seen
        self.seen |= paths
        texts = [f"{path}:\n{path.read_text(errors='replace')[:SHOWN_CHARACTERS]}" for path in sorted(paths)]
        if texts:
            pytest.fail("\n".join(texts), pytrace=False)
