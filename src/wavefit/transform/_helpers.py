"""Threads for jobs of under a millisecond, which a pool made for the call would take longer to start."""

import ctypes
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

from .._threads import count_workers

_present_core = ctypes.PyDLL(None).sched_getcpu if sys.platform == "linux" else None


def side_by_side(job: Callable[[int, int], bool], parts: int) -> bool:
    """Whether ``job(part, parts)`` holds for all parts, the first of which runs on this thread."""
    if parts == 1:
        return job(0, 1)
    # Linux tends to wake a thread on its waker's core, and to move it only after the job is over.
    elsewhere = os.sched_getaffinity(0) - {_present_core()} if _present_core else None

    def help_with(part: int) -> bool:
        if elsewhere:
            with suppress(OSError):
                os.sched_setaffinity(0, elsewhere)
        return job(part, parts)

    others = [_pool(os.getpid()).submit(help_with, part) for part in range(1, parts)]
    return all([job(0, parts), *(future.result() for future in others)])


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, as a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(count_workers(None), "wavefit-transform")
