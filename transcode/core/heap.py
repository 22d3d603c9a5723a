"""Let each pass of encoders reuse the memory of the last. This acts only with glibc.

A pass touches over a gigabyte. Getting that afresh from the kernel takes a fifth of the time of a
short clip's ladder.
"""

import ctypes

M_ARENA_MAX = -8

_is_shared = False


def share_among_threads() -> None:
    """For a process that exists to encode. Call it before any thread has a heap of its own."""
    global _is_shared
    if mallopt := getattr(ctypes.pythonapi, "mallopt", None):
        _is_shared = bool(mallopt(M_ARENA_MAX, 1))


def release(*, wanted_again: bool) -> None:
    """Give back what encoders have freed, unless the next ones can find it."""
    if (trim := getattr(ctypes.pythonapi, "malloc_trim", None)) and not (
        wanted_again and _is_shared
    ):
        trim(0)
