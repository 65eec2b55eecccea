"""Where output goes. A file appears whole or not at all, and never replaces an input."""

import io
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, cast

from dotscore_cli.load.source import COMPRESSIONS
from dotscore_cli.schema.errors import DotscoreError


def refuse_overlap(inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """`-` is standard input among `inputs`, and standard output among `outputs`."""
    taken = {_identity(path, sys.stdin): path for path in inputs}
    for path in outputs:
        identity = _identity(path, sys.stdout)
        if identity is not None and identity in taken:
            name, other = "standard output" if path == "-" else path, taken[identity]
            role = "an input" if other in inputs else "another output"
            raise DotscoreError(
                f"{name} is also {role} of this command, and would be overwritten. Choose another file."
            )
        taken[identity] = path


@contextmanager
def open_output(path: str) -> Iterator[IO[bytes]]:
    """`-` is standard output. A name that ends in .gz or .zst is compressed."""
    with ExitStack() as stack:
        file = stack.enter_context(_destination(path))
        if compression := COMPRESSIONS.get(path.lower().rpartition(".")[2]):
            import pyarrow as pa

            file = stack.enter_context(pa.CompressedOutputStream(pa.PythonFile(Valve(file), "w"), compression))
        yield file


class Valve(io.RawIOBase):
    """Stands between a file and a library that would close it, or write to it after a failure."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file: IO[bytes] | None = file

    def writable(self) -> bool:
        return True

    def write(self, content: object) -> int:
        view = memoryview(cast(bytes, content))
        return self.file.write(view) if self.file else view.nbytes


@contextmanager
def _destination(path: str) -> Iterator[IO[bytes]]:
    if path == "-" or (Path(path).exists() and _identity(path, None) == _identity("-", sys.stdout) is not None):
        if sys.stdout is None:
            raise DotscoreError("standard output is closed. Name a file with -o.")
        # Under PYTHONUNBUFFERED, sys.stdout.buffer would drop the rest of a partial write without a word.
        with _closing(open(sys.stdout.fileno(), "wb", closefd=False)) as file:
            yield file
    elif Path(path).exists() and not Path(path).is_file():  # a device or a named pipe cannot be replaced
        with _closing(Path(path).open("wb")) as file:
            yield file
    else:
        with _replacing(path) as file:
            yield file


@contextmanager
def _closing(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """A failure to write the last bytes does not take the place of an error that came first."""
    try:
        yield file
    except BaseException:
        with suppress(OSError):
            file.close()
        raise
    file.close()


@contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    target = Path(os.path.realpath(path))  # a link keeps pointing at its file
    draft = target.with_name(f".dotscore-{os.urandom(6).hex()}.tmp")
    try:
        with _closing(draft.open("xb")) as file:
            with suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = path
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def _identity(path: str, stream: IO[str] | None) -> object:
    """Equal for two names of one file, whether it exists yet or not. None for a pipe or a device."""
    try:
        status = os.fstat(stream.fileno()) if path == "-" and stream else Path(path).stat()
    except (OSError, ValueError):
        return None if path == "-" else os.path.normcase(os.path.realpath(path))
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
