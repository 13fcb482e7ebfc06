"""The actor between a run and its Ray workers. It has a module of its own so that it starts without PyTorch."""

from dataclasses import dataclass
from typing import Any

import ray


class Mailbox:
    def __init__(self, inputs: bytes, checkpoint: bytes | None, steps: int) -> None:
        self.inputs, self.checkpoint, self.steps, self.latest = inputs, checkpoint, steps, steps
        self.letters: list[tuple[str, Any]] = []
        self.stop = False

    def start(self) -> tuple[bytes, bytes | None, int]:
        return self.inputs, self.checkpoint, self.steps

    def post(self, kind: str, content: Any) -> bool:
        self.letters.append((kind, content))
        if kind == "row":
            self.latest = content["steps"]
        elif kind == "checkpoint":
            self.checkpoint, self.steps = content, self.latest
        return self.stop

    def collect(self, stop: bool) -> list[tuple[str, Any]]:
        letters, self.letters, self.stop = self.letters, [], stop
        return letters


@dataclass
class RemoteLink:
    mailbox: Any
    answer: Any = None

    def record(self, row: dict[str, float]) -> bool:
        """Answers for the row before, so that no worker waits on the post."""
        stop = self.answer is not None and ray.get(self.answer)
        self.answer = self.mailbox.post.remote("row", row)
        return stop

    def save(self, checkpoint: bytes) -> None:
        ray.get(self.mailbox.post.remote("checkpoint", checkpoint))
