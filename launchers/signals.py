"""Ctrl-C, SIGTERM and a closed terminal all mean the same: keep what there is, and stop."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
ECHO = 2.0  # s within which a terminal or `make` may deliver one signal twice


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.status = 128 + number  # as a shell reports a death by that signal


class StopRequest:
    """Remembers a signal, for work that stops at its next safe point. A later second one means now."""

    def __init__(self) -> None:
        self.signal: int | None = None
        self.time = 0.0

    def __call__(self) -> bool:
        return self.signal is not None

    def note(self, number: int) -> None:
        if self.signal and monotonic() - self.time > ECHO:
            raise Interrupted(number)
        self.signal, self.time = number, monotonic()


@contextmanager
def interruptible() -> Iterator[None]:
    """Within the block a signal raises `Interrupted`, so that every `finally` runs. Its echo is ignored."""
    request = StopRequest()

    def interrupt(number: int) -> None:
        first = not request()
        request.note(number)
        if first:
            raise Interrupted(number)

    with _handling(interrupt):
        yield


@contextmanager
def deferred() -> Iterator[StopRequest]:
    """Within the block a signal is only noted."""
    request = StopRequest()
    with _handling(request.note):
        yield request


@contextmanager
def _handling(act: Callable[[int], None]) -> Iterator[None]:
    def handle(number: int, _: Any) -> None:
        if number == signal.SIGHUP:
            _leave_terminal()
        act(number)

    # nohup has SIGHUP ignored, and it stays so.
    heeded = [number for number in SIGNALS if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, handle) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _leave_terminal() -> None:
    """Writing to a terminal that has gone fails, which would end the command before it had saved."""
    for stream in (sys.__stdout__, sys.__stderr__):
        try:
            os.write(stream.fileno(), b"\n")  # type: ignore[union-attr]
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # type: ignore[union-attr]
