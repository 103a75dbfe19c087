"""What tests must do differently for a binary that was built with a sanitizer."""

import os
import re

from harness.headgate import BINARY

# A sanitizer maps terabytes, keeps a shadow of what is used and holds back what is freed. So the size of
# such a process can be neither capped nor judged.
IS_SANITIZED = BINARY.exists() and bool(re.search(rb"__[at]san_init", BINARY.read_bytes()))


def preloading(library):
    """The variables that load it ahead of every other library, AddressSanitizer's too."""
    options = os.environ.get("ASAN_OPTIONS", "")
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": f"{options}:verify_asan_link_order=0"}
