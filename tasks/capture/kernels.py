"""Puts Warp's CPU kernels, copies and fills on a tape.

Warp's own CPU graphs would do, but for the copies between views that Isaac Lab makes, which they refuse.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

import warp as wp
from warp._src import context

from sinew.tasks.capture.stages import Call, Recorder

WRITERS = ((wp, "copy"), (context, "copy"), (wp.array, "zero_"), (wp.array, "fill_"))


@contextmanager
def watch_warp(note: Callable[[Call], None]) -> Iterator[None]:
    """Within the block, `note` is given a call that repeats each thing that Warp does."""
    packed: list[Any] = []
    pack = context.pack_arg

    def pack_and_keep(*args: Any, **kwargs: Any) -> Any:
        packed.append((args, kwargs))
        with Recorder().recording():  # it takes a tensor's address by way of NumPy, which reads nothing
            return pack(*args, **kwargs)

    def invoke(kernel: Any, hooks: Any, parameters: list[Any], adjoint: bool) -> None:
        arguments, _ = context._build_cpu_args_structs(kernel, hooks, parameters, adjoint)
        launch = partial(hooks.forward, ctypes.byref(parameters[0]), ctypes.byref(arguments))
        launch.arrays = packed  # type: ignore[attr-defined]  # it holds bare addresses of them
        launch()
        note(launch)

    def watched(write: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            note(partial(write, *args, **kwargs))
            return write(*args, **kwargs)

        return call

    with ExitStack() as stack:
        stack.enter_context(patch.object(context, "invoke", invoke))
        stack.enter_context(patch.object(context, "pack_arg", pack_and_keep))
        for owner, name in WRITERS:
            stack.enter_context(patch.object(owner, name, watched(getattr(owner, name))))
        yield
