"""Shortens a trainer's start-up, half of which is libraries loading parts that it never uses.

A user's own code might use them, so a run that has any goes without this.
"""

import gc
import logging
import os
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any
from unittest.mock import patch


def import_quickly() -> None:
    gc.disable()  # until training starts: it would walk the libraries' objects again and again as they load
    import torch

    torch._dynamo = _defer("torch._dynamo", _without_compiler())
    metrics = _defer("torchmetrics", _for_lightning())  # it would load Transformers, TorchVision and SciPy
    vars(metrics)["utilities"] = _defer("torchmetrics.utilities", {})
    with patch("torchmetrics.utilities.imports._MATPLOTLIB_AVAILABLE", False):
        import_module("lightning")
    with patch.dict(os.environ, MUJOCO_GL="disable"):  # videos are made in a process of their own
        import_module("mujoco")
    sys.modules["ray"] = None  # type: ignore[assignment]  # TorchRL imports it if it can
    import_module("torchrl.objectives")
    del sys.modules["ray"]
    # For a notebook's sake, Warp searches every kernel for the modules that must reload if it is defined again.
    import_module("warp._src.context").Module._find_references = lambda module, kernel: None


def _defer(name: str, answers: Mapping[str, Callable[[], Any]]) -> ModuleType:
    """Put off a package's __init__ until it is asked for something other than these `answers`."""
    spec: Any = find_spec(name)
    package = sys.modules[name] = module_from_spec(spec)

    def find(attribute: str) -> Any:
        if attribute in answers:
            return answers[attribute]()
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        del package.__getattr__
        spec.loader.exec_module(package)
        return getattr(package, attribute)

    package.__getattr__ = find  # type: ignore[method-assign]
    return package


def _without_compiler() -> dict[str, Callable[[], Any]]:
    """Libraries leave hints for torch.compile, which mean nothing in a run that does not call it."""

    def hint(function: Any = None, *_: Any, **__: Any) -> Any:
        return function or hint

    hints = ("disable", "allow_in_graph", "assume_constant_result", "graph_break")
    return {"OptimizedModule": lambda: type("NeverCompiled", (), {})} | dict.fromkeys(hints, lambda: hint)


def _for_lightning() -> dict[str, Callable[[], Any]]:
    return {
        "Metric": lambda: import_module("torchmetrics.metric").Metric,
        "MetricCollection": lambda: import_module("torchmetrics.collections").MetricCollection,
        "__version__": lambda: import_module("torchmetrics.__about__").__version__,
        "_logger": lambda: logging.getLogger("torchmetrics"),
    }
