"""Runs a function over a stream on several threads, and keeps the stream's order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import Queue
from threading import Thread
from typing import Any, TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")

# Beyond this, threads mostly wait for the one that cuts the file, or for the interpreter.
MOST_THREADS = 8


class Threads:
    """The caller's thread is one of them: with more threads than cores, one is often paused while it holds the GIL."""

    def __init__(self, wanted: bool = True, live: bool = False) -> None:
        """If none are `wanted`, the caller's thread does it all. It does none for a `live` stream, which may pause."""
        self.count, self._live = min(pa.cpu_count(), MOST_THREADS) if wanted else 1, live
        others = self.count if live else self.count - 1
        self._pool = ThreadPoolExecutor(others) if others else None
        self._waiting: deque[tuple[Future[Any], Callable[[], Any]]] = deque()

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """An error from `items` waits its turn, so the first fault in a file is the one that is reported."""
        if self._pool is None:
            return (function(item) for item in items)
        return (self._fed if self._live else self._helped)(self._submitted(self._pool, function, items))

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def _submitted(
        self, pool: ThreadPoolExecutor, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Future[Result]]:
        try:
            for item in items:
                future: Future[Result] = Future()
                self._waiting.append((future, partial(function, item)))
                pool.submit(self._do_one)
                yield future
        except Exception as error:
            future = Future()
            future.set_exception(error)
            yield future

    def _do_one(self) -> bool:
        """Whether any was waiting."""
        try:
            future, task = self._waiting.popleft()
        except IndexError:
            return False
        try:
            future.set_result(task())
        except Exception as error:
            future.set_exception(error)
        return True

    def _helped(self, futures: Iterator[Future[Result]]) -> Iterator[Result]:
        """Keeps a task in hand for each other thread, so that none is idle while this one works."""
        pending: deque[Future[Result]] = deque()
        for future in futures:
            pending.append(future)
            if len(pending) > 2 * (self.count - 1):
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())

    def _result(self, future: Future[Result]) -> Result:
        while not future.done() and self._do_one():
            pass
        return future.result()

    def _fed(self, futures: Iterator[Future[Result]]) -> Iterator[Result]:
        """Hands each on at once, while another thread waits for the next. A run may end with that one still waiting."""
        pending: Queue[Future[Result] | None] = Queue(max(1, self.count - 1))

        def feed() -> None:
            for future in futures:
                pending.put(future)
            pending.put(None)

        Thread(target=feed, daemon=True).start()
        for future in iter(pending.get, None):
            yield future.result()
