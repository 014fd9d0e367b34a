"""Ordinary functions for the coroutines, which also work where an event loop is running, as in a notebook."""

import asyncio
import functools
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future
from contextlib import closing, suppress
from typing import Any, ParamSpec, TypeVar

from appjudge.base import InputError

P = ParamSpec("P")
T = TypeVar("T")


def _running_loop() -> asyncio.AbstractEventLoop | None:
    with suppress(RuntimeError):
        return asyncio.get_running_loop()
    return None


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    if _running_loop() is None:
        return asyncio.run(work)
    with closing(HomeLoop()) as loop:
        return loop.wait(work)


def blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return wait_for(function(*args, **kwargs))

    call.__name__ = call.__qualname__ = function.__name__.removesuffix("_async")
    return call


async def together(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Await all at once. If one raises, the others still end first, since calls to a model are already paid for."""
    answers = []
    for answer in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(answer, BaseException):
            raise answer
        answers.append(answer)
    return answers


class HomeLoop:
    """The one event loop that a browser and its connections belong to, whichever thread or loop calls on them.

    It is the caller's loop if that was adopted before any work, and otherwise a new one on a thread of its own.
    """

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None
        self._stop = asyncio.Event()
        self._lock = threading.Lock()
        self._is_closed = False

    @property
    def is_open(self) -> bool:
        return self._loop is not None and not self._is_closed

    def adopt(self) -> None:
        self._loop = self._loop or asyncio.get_running_loop()

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        if self._loop is not None and self._loop is _running_loop():
            work.close()
            raise InputError(
                "Inside `async with`, await the method that ends in `_async`. This one would never return."
            )
        future = self._submit(work)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C, the work is still going.

    async def run(self, work: Coroutine[Any, Any, T]) -> T:
        is_home = self.is_open and self._loop is _running_loop()
        return await (work if is_home else asyncio.wrap_future(self._submit(work)))

    def close(self) -> None:
        """A loop of our own first cancels whatever still runs on it, and waits for that to end."""
        was_open, self._is_closed = self.is_open, True
        if was_open and self._loop and self._thread:
            self._loop.call_soon_threadsafe(self._stop.set)
            self._thread.join()

    def _submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        if self._is_closed:
            work.close()
            raise InputError("This judge has been closed. Make a new one.")
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                self._thread = threading.Thread(target=self._serve, args=[self._loop], name="appjudge", daemon=True)
                self._thread.start()
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def _serve(self, loop: asyncio.AbstractEventLoop) -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(self._stop.wait())
