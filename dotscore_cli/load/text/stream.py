"""A source's bytes, decompressed and as UTF-8."""

import codecs
import io
import re
import select
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from dotscore_cli.load.source import Source
from dotscore_cli.load.text import signatures
from dotscore_cli.schema.errors import DotscoreError

MAX_WINDOW = 128 << 20  # zstd's own default, which pyarrow has no way to raise
# A live pipe's bytes are gathered until it pauses for the first of these, and for no longer than the second.
PAUSE_SECONDS, GATHERING_SECONDS = 0.005, 0.05
FIRST_READ = 1 << 16


class ZstdFrames(io.RawIOBase):
    """Keeps the bytes that were read last, to tell a frame whose window is too long from one that is damaged."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._latest = file, b""

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        content = self._file.read(size)
        self._latest = self._latest[-32:] + content
        return content

    def has_long_window(self) -> bool:
        """RFC 8878 gives the frame header, in 3.1.1.1."""
        for flags, *rest in re.findall(rb"(?s)\x28\xb5\x2f\xfd(?=(.{2,13}))", self._latest):
            if flags & 0x20:  # a single segment, whose window is its whole content
                window = int.from_bytes(rest[(0, 1, 2, 4)[flags & 3] :][: 1 << (flags >> 6)], "little")
            else:
                window = (8 + (rest[0] & 7)) << (7 + (rest[0] >> 3))
            if window > MAX_WINDOW:
                return True
        return False


class TextStream:
    """A source's content as UTF-8 bytes, with no byte-order mark. What is peeked at can still be read."""

    def __init__(
        self, source: Source, file: IO[bytes], frames: ZstdFrames | None = None, encoding: str | None = None
    ) -> None:
        self._source, self._file, self._frames = source, file, frames
        self._decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
        self._ahead = b""
        self.is_live = source.is_live and isinstance(file, io.FileIO)
        self._may_rewind = isinstance(file, io.FileIO) and file.seekable() and not encoding
        self.exhausted = False

    def peek(self, size: int, fewest: int | None = None) -> bytes:
        """At least the next `size` bytes, unless the input ends first, or is live and pauses after the `fewest`."""
        chunks, held, deadline = [self._ahead] if self._ahead else [], len(self._ahead), None
        while held < size and not self.exhausted:
            if self.is_live and held >= (fewest or size):
                deadline = deadline or time.monotonic() + GATHERING_SECONDS
                if time.monotonic() > deadline or not select.select([self._file], [], [], PAUSE_SECONDS)[0]:
                    break
            chunks.append(self._fetch(size - held))
            held += len(chunks[-1])
        self._ahead = b"".join(chunks)
        return self._ahead

    def read(self, size: int) -> bytes:
        """The next `size` bytes, and fewer only at the end."""
        content = self.peek(size)[:size]
        self.skip(size)
        return content

    def skip(self, size: int) -> None:
        """Passes over bytes that have been peeked at."""
        self._ahead = self._ahead[size:]
        # To read a few bytes again is quicker than to copy the next block, to join it to them.
        if 0 < len(self._ahead) < FIRST_READ < size and self._may_rewind:
            self._file.seek(-len(self._ahead), io.SEEK_CUR)
            self._ahead, self.exhausted = b"", False

    def lines(self, most: int) -> Iterator[bytes]:
        """Peeks at the whole lines in about the next `most` bytes, and waits for none until it is asked for."""
        done = seen = 0
        while seen < most:
            ahead = self.peek(min(max(FIRST_READ, 2 * seen), most), fewest=seen + 1)
            lines, seen, final = ahead[done:].splitlines(keepends=True), len(ahead), self.exhausted
            for line in lines if final or ahead.endswith(b"\n") else lines[:-1]:
                done += len(line)
                yield line
            if final:
                return

    def _fetch(self, size: int) -> bytes:
        try:
            content: bytes | None = self._file.read(size)
            if content is None:
                raise DotscoreError(f"{self._source.name} is in non-blocking mode. Pipe it through cat.")
            self.exhausted = len(content) == 0
            return self._decoder.decode(content, self.exhausted).encode() if self._decoder else content
        except UnicodeError as error:
            raise self._source.undecodable(None) from error
        except Exception as error:  # each library has its own for damaged data; the system's have an errno
            if (
                self._source.compression is None
                or isinstance(error, MemoryError | DotscoreError)
                or getattr(error, "errno", None)
            ):
                raise
            if self._frames and self._frames.has_long_window():
                problem = f"was compressed with a zstd window of over {MAX_WINDOW >> 20} MiB, which is the limit"
                advice = (
                    f"Pipe it in from `zstd -dc --long=31`, as - with --input-format {self._source.format.endings[0]}."
                )
                raise DotscoreError(f"{self._source.name} {problem}. {advice}") from error
            raise self._source.truncated(None, str(error).strip()) from error


def _decompressed(file: IO[bytes] | ZstdFrames, compression: str) -> Any:
    if compression == "gzip":
        from isal import igzip  # three times as quick as pyarrow's zlib

        return igzip.open(file)  # type: ignore[no-untyped-call]
    import pyarrow as pa

    return pa.CompressedInputStream(pa.PythonFile(file, "r"), compression)


@contextmanager
def open_text(source: Source) -> Iterator[TextStream]:
    with ExitStack() as stack:
        file: IO[Any] = stack.enter_context(source.open())
        frames = ZstdFrames(file) if source.compression == "zstd" else None
        if source.compression:
            file = stack.enter_context(_decompressed(frames or file, source.compression))
        stream = TextStream(source, file, frames, source.options.encoding)
        start = stream.peek(signatures.LONGEST, fewest=2)
        signatures.require_text(start, source.name)
        if b"\0" in start[:2]:  # UTF-16 with no mark: its ASCII letters pass for UTF-8
            raise source.undecodable(1)
        if start.startswith(codecs.BOM_UTF8):
            stream.skip(len(codecs.BOM_UTF8))
        yield stream
