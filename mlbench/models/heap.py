"""Keeps loops over large temporary arrays from spending their time in page faults."""

import numpy as np


def keep_freed_memory() -> None:
    """Have the allocator keep one step's temporaries for the next, rather than return them to the system.

    glibc keeps up to twice the largest block that it has seen freed, counting blocks under 32 MB (mallopt(3),
    M_MMAP_THRESHOLD). This block is never touched, so it costs nothing, there or elsewhere.
    """
    np.empty(31 << 20, np.uint8)
