"""Measure run time and memory use."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor


def time_call(function, *args, **kwargs):
    """Return the wall-clock seconds of one call, and its return value."""
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return time.perf_counter() - start, result


def time_fastest_call(function, *args, **kwargs):
    """Like `time_call`, for the fastest of five calls. No call starts after the first second."""
    runs = []
    while len(runs) < 5 and sum(seconds for seconds, _ in runs) < 1:
        runs.append(time_call(function, *args, **kwargs))
    return min(runs, key=lambda run: run[0])


def run_in_subprocess(function, *args):
    """Call `function` in a new interpreter, and return its result."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def get_peak_gigabytes():
    """Return the peak resident memory of this process."""
    unit_bytes = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit_bytes / 1e9
