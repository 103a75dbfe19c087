"""Collects each tests/unit/*_test.c as one pytest case per cmocka test that it lists."""

import functools
import os
import re
import subprocess

import pytest

from harness.headgate import BINARY


class UnitFile(pytest.File):
    def collect(self):
        names = re.findall(r"\bcmocka_unit_test\w*\(\s*(\w+)", self.path.read_text())
        if not names:
            raise self.CollectError(f"{self.path} lists no cmocka_unit_test")
        return [UnitCase.from_parent(self, name=name) for name in dict.fromkeys(names)]

    @functools.cached_property
    def finished(self):
        """The program's one run, which all of its cases share."""
        return subprocess.run(
            [BINARY.parent / self.path.stem],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            env=os.environ | {"CMOCKA_MESSAGE_OUTPUT": "STDOUT"},
        )


class UnitCase(pytest.Item):
    def runtest(self):
        output, status = self.parent.finished.stdout, self.parent.finished.returncode
        failed = re.findall(r"^\[  (?:FAILED|ERROR) +\] (\w+)$", output, re.MULTILINE)
        passed = re.findall(r"^\[       OK \] (\w+)$", output, re.MULTILINE)
        # A bad exit that no case accounts for, such as a sanitizer's report, counts against them all.
        if self.name in failed or self.name not in passed or (status != 0 and not failed):
            pytest.fail(f"exit status {status}\n{output}", pytrace=False)

    def reportinfo(self):
        return self.path, None, f"{self.path.name}: {self.name}"
