"""Keeps a search quick while another thread is busy with a sync or a new index."""

import gc
import sys
import threading
from contextlib import ContextDecorator
from functools import cache

_SWITCH_SECONDS = 0.0002


class _QuickSwitching(ContextDecorator):
    """Shortens the interpreter's switch interval for as long as any thread is inside.

    Each NumPy or database call gives up the interpreter's lock, and a busy thread then keeps it for the whole interval,
    by default 5 ms. A search makes hundreds of such calls.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._usual = sys.getswitchinterval()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._usual = sys.getswitchinterval()
                sys.setswitchinterval(_SWITCH_SECONDS)
            self._inside += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                sys.setswitchinterval(self._usual)


quick_switching = _QuickSwitching()


@cache
def exempt_from_collection() -> None:
    """Takes all that is in memory out of the garbage collector's rounds, which stop every thread while they last.

    Such objects are still freed when nothing refers to them, unless they form a cycle. So this is done only once.
    """
    gc.collect()
    gc.freeze()
