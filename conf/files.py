"""Reading and writing the files that Sinew keeps."""

import io
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from sinew.conf.errors import UserError

CONF = Path(__file__).parent


class Loader(yaml.CSafeLoader):
    """Reads 3e-4 as a number, which YAML 1.1 takes for text."""


class Dumper(yaml.CSafeDumper):
    """Quotes the text that `Loader` would take for a number."""


for dialect in (Loader, Dumper):
    dialect.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), None)


def read_yaml(path: Path, loader: type[Loader] = Loader) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), loader)
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"Cannot read {path}: {error}") from error
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold a YAML mapping of keys to values.")
    return content


def write_yaml(path: Path, content: Mapping[str, Any]) -> None:
    with atomic(path) as aside:
        aside.write_text(yaml.dump(content, Dumper=Dumper, sort_keys=False, default_flow_style=None))


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a name to write to. It replaces `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".partial-{path.name}")
    try:
        yield aside
        with aside.open("rb") as file:
            os.fsync(file.fileno())
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def save_tensors(path: Path, content: Mapping[str, Any]) -> None:
    """Through memory, since PyTorch's own writer does not say that a disk is full."""
    import torch  # takes seconds, which a mistyped key should not wait for

    buffer = io.BytesIO()
    torch.save(content, buffer)
    with atomic(path) as aside:
        aside.write_bytes(buffer.getvalue())
