"""Starts or joins Ray, and leaves nothing behind."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import Any

import psutil
import ray

from sinew.conf.errors import UserError
from sinew.launchers.signals import SIGNALS

OBJECT_STORE = 2**28  # bytes; only checkpoints pass through it
WIND_DOWN = 15.0  # s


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


@contextmanager
def fitting(fit: Callable[[], Any]) -> Iterator[Future[Any]]:
    """Run Ray Train's `fit` for the length of a block. If it still ran when Ray shut down, the process would crash."""
    training = in_background(fit)
    try:
        yield training
    finally:
        deadline = time.monotonic() + WIND_DOWN
        while not training.done() and time.monotonic() < deadline:
            _kill_controller()  # again and again, since `fit` may not have made it yet
            wait([training], 0.1)


def _kill_controller() -> None:
    """Its workers go with it, and `fit` returns. Ray Train hands its controller to nobody, so it is looked up."""
    worker = ray._private.worker.global_worker
    for name, actor in ray._private.state.actors(job_id=worker.current_job_id).items():
        if actor["ActorClassName"] == "TrainController" and actor["State"] != "DEAD":
            worker.core_worker.kill_actor(ray.ActorID.from_hex(name), True)
