"""Checks that the given C files include only what their layer may, by paths from the repository's root."""

import re
import sys
from pathlib import Path

BELOW_CONNECTORS = ("base/", "engine/", "catalog/", "cache/")
# For each top folder, how the paths that it may include from the others begin.
ALLOWED = {
    "base": (),
    "engine": ("base/",),
    "catalog": ("base/", "engine/types/"),
    "cache": ("base/", "engine/"),
    "connectors": BELOW_CONNECTORS,
    "planner": (*BELOW_CONNECTORS, "connectors/connector.h"),
    "proxy": (*BELOW_CONNECTORS, "connectors/", "planner/"),
    "tests": (*BELOW_CONNECTORS, "connectors/", "planner/", "proxy/"),
}


def problems(path):
    layer = path.parts[0]
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        found = re.match(r'\s*#\s*include\s*(["<])(.+?)[">]', line)
        if not found:
            continue
        header = found[2]
        if Path(header).is_file() and ".." not in header:
            if not header.startswith((f"{layer}/", *ALLOWED[layer])):
                yield f"{path}:{number}: {layer}/ may not include {header}"
        elif found[1] == '"':
            yield f"{path}:{number}: {header} is not a path from the repository's root"


if __name__ == "__main__":
    messages = [message for argument in sys.argv[1:] for message in problems(Path(argument))]
    sys.exit("\n".join(messages) or 0)
