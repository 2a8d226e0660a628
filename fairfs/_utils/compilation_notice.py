"""The line that explains the delay of a process's first compilation."""

import sys
from contextlib import suppress
from functools import cache

COMPILATION_NOTICE = "fairfs is compiling its code for this CPU. Later runs load it from a cache."


@cache
def print_compilation_notice() -> None:
    """Print `COMPILATION_NOTICE` to stderr, at most once in a process."""
    # sys.stderr may be None, closed or a broken pipe, and none of these may fail a fit.
    with suppress(AttributeError, OSError, ValueError):
        sys.stderr.write(f"{COMPILATION_NOTICE}\n")
        sys.stderr.flush()
