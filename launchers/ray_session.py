"""Starts or joins Ray, and leaves nothing behind."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import Any

import psutil
import ray

from sinew.conf.errors import UserError
from sinew.launchers.signals import SIGNALS

OBJECT_STORE = 2**28  # bytes; only checkpoints pass through it


@contextmanager
def ray_session(cpus: int) -> Iterator[bool]:
    """Join the cluster at RAY_ADDRESS, or start a Ray of our own on loopback. Yields whether it is our own."""
    address = os.environ.get("RAY_ADDRESS")
    handlers = {number: signal.getsignal(number) for number in SIGNALS}
    before = set(psutil.Process().children(recursive=True))
    with TemporaryDirectory(prefix="ray-", ignore_cleanup_errors=True) as scratch:
        own = {"num_cpus": cpus, "include_dashboard": False, "object_store_memory": OBJECT_STORE, "_temp_dir": scratch}
        # Ray's processes inherit this, and so outlive a closed terminal for long enough to save.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        try:
            ray.init(address or "local", logging_level=logging.ERROR, log_to_driver=False, **({} if address else own))
        except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
            raise UserError(f"Cannot reach Ray at RAY_ADDRESS={address}: {error}") from None
        finally:
            for number, handler in handlers.items():  # Ray's would exit without saving
                signal.signal(number, handler)
        try:
            yield not address
        finally:
            started = set(psutil.Process().children(recursive=True)) - before
            ray.shutdown()
            for process in started:  # Ray leaves its workers to notice by themselves
                with suppress(psutil.Error):
                    process.kill()
            psutil.wait_procs(started, timeout=3)


def in_background(job: Callable[[], Any]) -> Future[Any]:
    """On a daemon thread: off the main one Ray leaves Ctrl-C to us, and an executor's would be waited for at exit."""
    future: Future[Any] = Future()

    def work() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future
