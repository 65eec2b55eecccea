"""How a process of our own starts and ends: choices that a library must leave to its host."""

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn


class WithoutPandas:
    """pyarrow imports pandas, if it can, just to ask whether a list is a Series. That doubles a short run.

    A run that has loaded scikit-learn or statsmodels is not short, and their models take data frames.
    """

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas" and sys.modules.keys().isdisjoint(("sklearn", "statsmodels")):
            raise ModuleNotFoundError(name, name=name)


def prepare_process() -> None:
    sys.meta_path.insert(0, WithoutPandas())
    # Help and usage errors are UTF-8 in any locale, as all other output is.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Our threads each take a piece of the file, and BLAS's threads would only compete with them.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Arrow's allocator would take memory in huge pages, and leave much of each unused.
    os.environ.setdefault("MIMALLOC_ALLOW_THP", "0")
    # Unwinding removes any half-written file.
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    # Importing makes many objects and no garbage, so collecting as often as usual is time lost.
    gc.set_threshold(100_000)
    # glibc hands each large block back to the system, to be cleared again for the next piece of the file, until
    # it has seen a larger one freed (see mallopt(3) on the dynamic mmap threshold). This block is never touched.
    bytes(24 << 20)


def end_process(code: int) -> NoReturn:
    """Skips the interpreter's tidying, which takes a tenth of a short run. Every file is closed by now."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):  # a failure to write has been reported already
            stream.flush()
    os._exit(code)
