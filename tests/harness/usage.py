"""What a running process has used, as Linux counts it."""

import re
import time
from pathlib import Path


def cpu_seconds(pid):
    """Of all its threads, in the kernel too."""
    return time.clock_gettime(~pid << 3 | 2)  # the clock that clock_getcpuclockid gives


def resident_bytes(pid, peak=False):
    name = "VmHWM" if peak else "VmRSS"
    return 1024 * int(re.search(rf"{name}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for path in lists for child in path.read_text().split()]
