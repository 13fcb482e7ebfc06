"""What a captured function says about its own parts: which stay in Python, and which may be skipped."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from torch import Tensor

type Call = Callable[[], object]


class Recorder:
    """Decides what becomes of those parts. This one just runs them, as happens when nothing is being recorded."""

    def on_host(self, call: Call) -> None:
        call()

    def if_any(self, mask: Tensor, call: Call) -> None:
        if mask.is_cuda or mask.any():  # a GPU does the work sooner than the host could look
            call()

    def obstacle(self, cause: str) -> None:
        pass

    @contextmanager
    def recording(self) -> Iterator[None]:
        token = _recorder.set(self)
        try:
            yield
        finally:
            _recorder.reset(token)


_recorder = ContextVar("recorder", default=Recorder())  # noqa: B039 (it has no state)


def on_host(call: Call) -> None:
    """Call this from Python at every replay too. It hands on its results by changing tensors in place."""
    _recorder.get().on_host(call)


def if_any(mask: Tensor, call: Call) -> None:
    """Do work that changes nothing outside `mask`. A CPU skips it when the mask is empty."""
    _recorder.get().if_any(mask, call)


def obstacle(cause: str) -> None:
    """Say that what is being done now would go wrong in a replay."""
    _recorder.get().obstacle(cause)
