"""Keeps loops over large temporary arrays from spending their time in page faults."""

from functools import cache

import numpy as np


@cache
def keep_freed_memory() -> None:
    """Have the allocator keep one step's temporaries for the next, rather than return them to the system.

    glibc keeps up to twice the largest block that it has seen freed, counting blocks under 32 MB (mallopt(3),
    M_MMAP_THRESHOLD). Freeing any array of this size has the same effect on the process, which may then
    keep up to 62 MB that it has freed. This block is never touched.
    """
    np.empty(31 << 20, np.uint8)
