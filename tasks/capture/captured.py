"""A function that is replayed once it has been seen to do the same thing twice."""

from collections.abc import Callable

import torch
from torch.utils._pytree import tree_map_only

from sinew.tasks.capture.check import Snapshot, replay_agrees, warp_arrays
from sinew.tasks.capture.cuda import CudaGraphs, on_own_stream
from sinew.tasks.capture.kernels import watch_warp
from sinew.tasks.capture.stages import Call, Recorder
from sinew.tasks.capture.tape import Tape

WARM_UP = 2  # eager calls, in which kernels load and buffers are made
RECORDINGS = 4  # a function that changes more often than this is not worth recording
UNSTEADY = "it changes from one call to the next"


class _SkippingNothing(Recorder):
    def if_any(self, mask: torch.Tensor, call: Call) -> None:
        call()


class Captured[T]:
    """Calls a function that takes nothing and changes its state in place. Its result lasts until the next call.

    Replays run none of its Python, other than its `on_host` calls. If it cannot be replayed, a line says why, and it
    goes on eagerly.
    """

    def __init__(self, function: Callable[[], T], device: torch.device | str, name: str, check: bool = False) -> None:
        """`name` starts that line. The first replay is compared with an eager call on a GPU, or if `check` is set."""
        self.function, self.name, self.device = function, name, torch.empty(0, device=device).device
        self.on_gpu = self.device.type == "cuda"
        self.check = check or self.on_gpu
        self.calls = self.recordings = 0
        self.tape: Tape | None = None  # of the last call that was watched
        self.graph: Tape | CudaGraphs | None = None
        self.result: T  # what a replay fills
        self.doubted = False
        self.cause: str | None = None  # why it stays eager

    def __call__(self) -> T:
        with on_own_stream(self.device):
            self.calls += 1
            if self.cause:
                return self.function()
            if self.calls <= WARM_UP:
                with _SkippingNothing().recording():
                    return self.function()
            if self.graph is None or self.doubted:
                return self._watch()
            self.graph.replay()
            return self.result

    def doubt(self) -> None:
        """Python values that it reads may have changed. The next call looks, and if they have it is recorded anew."""
        self.doubted = True

    def _watch(self) -> T:
        tape, before, self.doubted = Tape(), self.tape, False
        checking = self.check and before is not None and self.graph is None
        arrays = warp_arrays(self.device) if checking else []  # before this call adds its own scratch
        with watch_warp(tape.add):
            result = tape.record(self.function)
        if tape.obstacles:
            self._give_up(f"it {tape.obstacles[0]}")
        elif before is None or tape.signature != before.signature:
            self.tape, self.graph, self.recordings = tape, None, self.recordings + 1
            if self.recordings > RECORDINGS:
                self._give_up(UNSTEADY)
        elif checking:
            return self._capture_and_check(tape, result, Snapshot(tape.given, arrays, self.device))
        elif not self.on_gpu:
            self.tape, self.graph, self.result = tape, tape, result
        return result

    def _capture_and_check(self, tape: Tape, result: T, start: Snapshot) -> T:
        """Gives a copy of `result`, which a tape's replay writes over."""
        kept = tree_map_only(torch.Tensor, torch.clone, result)
        graph = CudaGraphs(self.device) if self.on_gpu else tape
        try:
            self.result = graph.record(self.function) if self.on_gpu else result
        except RuntimeError as error:
            self._give_up(f"CUDA refused it ({str(error).splitlines()[0]})")
            return kept
        if replay_agrees(self.function, graph.replay, self.result, start):
            self.tape, self.graph = tape, graph
        else:
            self._give_up("its first replay differed from an eager call")
        return kept

    def _give_up(self, cause: str) -> None:
        self.cause, self.tape, self.graph = cause, None, None
        say_not_captured(self.name, cause)


def say_not_captured(name: str, cause: str) -> None:
    print(f"{name} cannot be replayed from a graph, and runs at the plain speed: {cause}.")
