"""A function as CUDA graphs: one for each stretch between its `on_host` calls."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial

import torch
import warp as wp

from sinew.tasks.capture.stages import Call, Recorder, on_host


@cache
def streams(device: torch.device) -> tuple[torch.cuda.Stream, wp.Stream]:
    """One stream, as PyTorch and as Warp know it. CUDA cannot capture the default one."""
    wp.init()
    stream = torch.cuda.Stream(device)
    return stream, wp.stream_from_torch(stream)


@contextmanager
def on_own_stream(device: torch.device) -> Iterator[None]:
    """Whatever is to be captured runs here from its first call, since autograd and cuBLAS remember their streams."""
    if device.type != "cuda":
        yield
        return
    (stream, for_warp), outside = streams(device), torch.cuda.current_stream(device)
    stream.wait_stream(outside)
    with torch.cuda.stream(stream), wp.ScopedStream(for_warp, sync_exit=True):
        yield
    outside.wait_stream(stream)


class CudaGraphs(Recorder):
    """Recording runs nothing, not even the `on_host` calls."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.pool = device, torch.cuda.graph_pool_handle()
        self.calls: list[Call] = []
        self.kept: list[wp.ScopedCapture] = []  # each holds on to the kernels that it saw
        self.capturing = ExitStack()

    def record[T](self, function: Callable[[], T]) -> T:
        with self.recording(), warnings.catch_warnings(), self.capturing:
            warnings.filterwarnings("ignore", "The CUDA Graph is empty")
            self._begin()
            return function()

    def replay(self) -> None:
        for call in self.calls:
            call()

    def on_host(self, call: Call) -> None:
        self.capturing.close()
        self.calls.append(partial(on_host, call))
        self._begin()

    def _begin(self) -> None:
        (stream, for_warp), graph = streams(self.device), torch.cuda.CUDAGraph()
        # Other threads, such as NCCL's watchdog, go on using CUDA meanwhile.
        self.capturing.enter_context(torch.cuda.graph(graph, self.pool, stream, capture_error_mode="thread_local"))
        self.kept.append(self.capturing.enter_context(wp.ScopedCapture(stream=for_warp, external=True)))
        self.calls.append(graph.replay)
