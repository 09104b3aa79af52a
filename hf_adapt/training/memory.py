"""glibc gives a step's memory back to the system, and the next step faults it in again: up to a third of its time."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

TRIM_THRESHOLD, MMAP_THRESHOLD, MMAP_MAX = -1, -3, -4  # the parameters of mallopt(3)
KEEPING = {TRIM_THRESHOLD: 2**29, MMAP_THRESHOLD: 2**25, MMAP_MAX: 0}
USUAL = {TRIM_THRESHOLD: 2**26, MMAP_MAX: 65536}  # where glibc's own tuning ends in a program with large arrays


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Keep freed memory for reuse until the block ends. Other C libraries are left as they are."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for setting in KEEPING.items():
        libc.mallopt(*setting)
    try:
        yield
    finally:
        for setting in USUAL.items():
            libc.mallopt(*setting)
        libc.malloc_trim(0)
