"""The blocking client: the asynchronous one, run on a thread that all such clients share."""

import asyncio
import functools
import os
import threading
import weakref
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from ._settings import Options
from .client import AsyncClient
from .network import Network
from .validator import Judge, Validator

P = ParamSpec("P")
T = TypeVar("T")

_starting = threading.Lock()


@functools.cache
def _loop(pid: int) -> asyncio.AbstractEventLoop:
    """One for each process, since a forked child has none of its parent's threads."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="credence", daemon=True).start()
    return loop


def start(work: Coroutine[Any, Any, T]) -> Future[T]:
    with _starting:
        return asyncio.run_coroutine_threadsafe(work, _loop(os.getpid()))


def finish(work: Coroutine[Any, Any, T]) -> T:
    future = start(work)
    try:
        return future.result()
    finally:
        # After Ctrl-C, the work must not go on unseen.
        future.cancel()


def _blocking(
    method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Client", P], T]:
    def call(self: "Client", /, *arguments: P.args, **named: P.kwargs) -> T:
        return finish(method(self.aio, *arguments, **named))

    return functools.update_wrapper(call, method)


class Client:
    """`AsyncClient` without `await`. Threads may share one, and it works where a loop is running, as in a notebook."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self.aio = AsyncClient(**options)
        weakref.finalize(self, _release, self.aio)

    @property
    def network(self) -> Network:
        return self.aio.network

    validate = _blocking(AsyncClient.validate)
    validate_many = _blocking(AsyncClient.validate_many)
    show = _blocking(AsyncClient.show)
    judges = _blocking(AsyncClient.judges)
    recall = _blocking(AsyncClient.recall)
    beliefs = _blocking(AsyncClient.beliefs)
    retract = _blocking(AsyncClient.retract)
    report_use = _blocking(AsyncClient.report_use)
    ask_authority = _blocking(AsyncClient.ask_authority)
    case = _blocking(AsyncClient.case)
    report_result = _blocking(AsyncClient.report_result)
    close = _blocking(AsyncClient.close)

    def validator(self, judge: Judge, /) -> Validator:
        """A decorator that turns a function into this actor's validator."""
        return self.aio.validator(judge)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _release(client: AsyncClient) -> None:
    """The collector may call this on any thread and under any lock, so it takes none."""
    if not _loop.cache_info().currsize:
        return
    closing = asyncio.run_coroutine_threadsafe(client.close(), _loop(os.getpid()))
    if not threading.main_thread().is_alive():
        closing.result(timeout=5)
