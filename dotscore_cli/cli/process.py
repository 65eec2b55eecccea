"""Settings for a process of our own, which a library must leave to its host."""

import gc
import os
import signal
import sys


class WithoutPandas:
    """pyarrow imports pandas, if it can, just to ask whether a list is a Series. That doubles a short run."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)


def prepare_process() -> None:
    sys.meta_path.insert(0, WithoutPandas())
    # Our threads each take a piece of the file, and BLAS's threads would only compete with them.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Unwinding removes any half-written file.
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    # Importing makes many objects and no garbage, so collecting as often as usual is time lost.
    gc.set_threshold(100_000)
