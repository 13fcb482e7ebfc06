"""Finds the Python that a setting names as `module:name`, and keeps a copy of it with the run."""

import filecmp
import inspect
import shutil
import sys
from collections.abc import Mapping
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from sinew.conf.errors import UserError, nearest

CODE = "code"  # the folder, in a run or an export, that holds the copy

_user_folders: list[Path] = []  # where modules that are not installed have been looked for


def resolve(reference: str, key: str) -> Any:
    """What `module:name` names, from the Python path or the working directory. `key` is the setting, for errors."""
    module_name, _, name = reference.partition(":")
    if not module_name or not name:
        raise UserError(f"{key} is written module:name, such as my_terms:energy, not '{reference}'.")
    module = load_module(module_name, key)
    if not hasattr(module, name):
        public = [known for known in dir(module) if not known.startswith("_")]
        raise UserError(f"{key}: {module.__file__} has no '{name}'. {nearest(name, public)}")
    return getattr(module, name)


def check_parameters(calls: Mapping[str, tuple[str, int, Mapping[str, Any]]]) -> None:
    """Refuse parameters that do not suit a function. By key: its reference, how many arguments come first, and they."""
    for key, (reference, first, parameters) in calls.items():
        function = resolve(reference, key)
        try:
            if inspect.isclass(function):  # a term with state, which Isaac Lab makes and then calls
                inspect.signature(function.__call__).bind(None, *[None] * first, **parameters)
            else:
                inspect.signature(function).bind(*[None] * first, **parameters)
        except TypeError as error:
            raise UserError(f"{key}.params do not suit {reference}: {error}.") from None


def load_module(name: str, key: str) -> Any:
    search(Path.cwd())
    try:
        return import_module(name)
    except (ImportError, SyntaxError) as error:
        raise UserError(f"{key}: cannot import {name} from the Python path or from {Path.cwd()}: {error}") from None


def search(folder: Path) -> None:
    """Look for modules in `folder` too, after everywhere else."""
    if folder not in _user_folders:
        _user_folders.append(folder)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    invalidate_caches()


def prefer(folder: Path) -> None:
    """Take modules from a run's copy, even where the originals have been edited and imported since."""
    if not folder.is_dir():
        return
    search(folder)
    sys.path.insert(0, sys.path.pop(sys.path.index(str(folder))))
    imported = {name: (file, folder / path) for name, (file, path) in _imported().items() if (folder / path).is_file()}
    if not all(file.is_file() and filecmp.cmp(file, copy, shallow=False) for file, copy in imported.values()):
        for name in imported:
            del sys.modules[name]


def copy_imported(folder: Path) -> None:
    """Copy the user's modules that have been imported, and those that they imported in turn, into `folder`."""
    for file, path in _imported().values():
        if file != folder / path:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / path)


def _imported() -> dict[str, tuple[Path, Path]]:
    """By its name, each user module's file, and that file's path under the folder that it was found in."""
    found = {}
    roots = {str(folder) for folder in _user_folders}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        stem = name.replace(".", "/")
        for path in (f"{stem}.py", f"{stem}/__init__.py"):
            if file.removesuffix(f"/{path}") in roots:
                found[name] = Path(file), Path(path)
    return found


def is_sinews(code: Any) -> bool:
    """Whether a function, a class or an instance is of Sinew's own."""
    return getattr(code, "__module__", "").startswith("sinew.")
