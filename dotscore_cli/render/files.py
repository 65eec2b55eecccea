"""Where output goes. A file appears whole or not at all, and never replaces an input."""

import errno
import io
import os
import re
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import IO, cast

from dotscore_cli.load.dataset import is_pattern
from dotscore_cli.load.source import COMPRESSIONS
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.wording import quoted

STREAMS = {"-": 1, "/dev/stdout": 1, "/dev/stderr": 2}


def refuse_overlap(inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """`-` is standard input among `inputs`, and standard output among `outputs`."""
    if [descriptor_of(path) for path in outputs].count(1) > 1:
        raise DotscoreError("two outputs would both go to standard output, and mix. Name a file for one.")
    taken = {_identity(path, sys.stdin): path for path in inputs}
    for path in outputs:
        if descriptor_of(path) is None and (holder := next((each for each in inputs if _takes_in(each, path)), None)):
            raise DotscoreError(f"{path} would be part of the input {holder}, and be read as data. Write it elsewhere.")
        identity = _identity(path, sys.stdout)
        if identity is not None and identity in taken:
            name, other = "standard output" if path == "-" else path, taken[identity]
            role = "an input" if other in inputs else "another output"
            raise DotscoreError(
                f"{name} is also {role} of this command, and would be overwritten. Choose another file."
            )
        taken[identity] = path


def _takes_in(given: str, output: str) -> bool:
    """Whether an input is a folder that would hold `output`, or a pattern that would match it or such a folder."""
    if not is_pattern(given):
        return Path(given).is_dir() and Path(os.path.realpath(output)).is_relative_to(os.path.realpath(given))
    pattern, target = os.path.realpath(given), Path(os.path.realpath(output))
    if "**" in pattern:  # which Path.match takes for one name
        return fnmatch(str(target), pattern.replace(f"**{os.sep}", "*"))
    return any(path.match(pattern) for path in (target, *target.parents))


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
    """Stands between a file and a library that would close it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def writable(self) -> bool:
        return True

    def write(self, content: object) -> int:
        return self._file.write(memoryview(cast(bytes, content)))


class Labelled(io.FileIO):
    """A file whose failures to write say which it is, since a run may have several, on several disks."""

    def __init__(self, file: Path | int, mode: str, label: str) -> None:
        self._label = label
        with self._labelling():
            super().__init__(file, mode, closefd=not isinstance(file, int))

    def write(self, content: object) -> int:
        with self._labelling():
            return super().write(cast(bytes, content))

    @contextmanager
    def _labelling(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            error.filename = self._label
            raise


def _destination(path: str) -> AbstractContextManager[IO[bytes]]:
    if not os.path.basename(path):  # noqa: PTH119, as Path would drop a final slash
        raise DotscoreError(f"{quoted(path)} is not the name of a file. Name one, as in -o out.csv.")
    is_stdout = Path(path).exists() and _identity(path, None) == _identity("-", sys.stdout) is not None
    if (descriptor := 1 if is_stdout else descriptor_of(path)) is not None:
        if descriptor == 1 and sys.stdout is None:
            raise DotscoreError("standard output is closed. Name a file with -o.")
        # Under PYTHONUNBUFFERED, sys.stdout.buffer would drop the rest of a partial write without a word.
        return _closing(Labelled(descriptor, "w", "standard output" if path == "-" else path))
    if Path(path).exists() and not Path(path).is_file():  # a device or a named pipe cannot be replaced
        return _closing(Labelled(Path(path), "w", path))
    return _replacing(path)


def descriptor_of(path: str) -> int | None:
    """The shell opened such a file, perhaps to append to it, so it must not be replaced."""
    numbered = re.fullmatch("/(?:dev|proc/self)/fd/([0-9]{1,9})", path)
    return int(numbered[1]) if numbered else STREAMS.get(path)


@contextmanager
def _closing(raw: Labelled) -> Iterator[IO[bytes]]:
    """A failure to write the last bytes does not take the place of an error that came first."""
    file = io.BufferedWriter(raw)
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
    if target.exists() and not os.access(target, os.W_OK):  # a rename would ask only the folder
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    draft = target.with_name(f".dotscore-{os.urandom(6).hex()}.tmp")
    try:
        with _closing(Labelled(draft, "x", path)) as file:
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
