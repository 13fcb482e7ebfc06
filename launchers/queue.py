"""The Ray actor between a run and its workers. It has a module of its own so that it starts without PyTorch."""

from typing import Any

from sinew.conf.runs import CHECKPOINT


class RunQueue:
    """Carries the workers' messages to the run, and keeps what a worker needs in order to start."""

    def __init__(self, inputs: bytes, checkpoint: bytes | None, steps: int) -> None:
        self.inputs, self.checkpoint, self.steps, self.latest = inputs, checkpoint, steps, steps
        self.messages: list[tuple[str, Any]] = []
        self.stop = False

    def start(self) -> tuple[bytes, bytes | None, int]:
        return self.inputs, self.checkpoint, self.steps

    def put(self, kind: str, content: Any) -> bool:
        """Answers whether the run has been asked to stop."""
        self.messages.append((kind, content))
        if kind == "metrics":
            self.latest = int(content.get("steps", self.latest))
        elif kind == "file" and content[0] == CHECKPOINT:
            self.checkpoint, self.steps = content[1], self.latest
        return self.stop

    def drain(self, stop: bool) -> list[tuple[str, Any]]:
        messages, self.messages, self.stop = self.messages, [], stop
        return messages
