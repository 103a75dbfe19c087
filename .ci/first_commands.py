"""Copies a compilation database from standard input to standard output, keeping one command for each file."""

import json
import sys

first = {}
for command in json.load(sys.stdin):
    first.setdefault(command["file"], command)
json.dump(list(first.values()), sys.stdout)
