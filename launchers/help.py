"""`--help`: a command's keys, each with its default and the comment that stands beside it in the schema."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

from sinew.conf.terms import built_in

WIDTH = 120
TERMS = {
    "rewards": "=WEIGHT, or ={func: module:function, weight: 1, params: {...}}",
    "observations": "={func: module:function, params: {...}, noise: 0.1, mirror: [1,-1]}",
    "terrains": "=WEIGHT, or ={func: module:function, weight: 1, params: {...}}",
}


def describe(schema: type) -> str:
    rows = [("config=FILE", "a YAML of any of these keys; those that are typed win"), *_keys(schema(), "")]
    if hasattr(schema, "preset"):
        rows.insert(
            1, ("", "the preset replaces many of the defaults below; a run's config.yaml has those that it used")
        )
    return "\n".join(f"  {key:44} {comment}".rstrip() for key, comment in rows)


def _keys(node: Any, prefix: str) -> Iterator[tuple[str, str]]:
    comments = _comments(type(node))
    for entry in fields(node):
        key, value = prefix + entry.name, getattr(node, entry.name)
        if is_dataclass(value):
            yield from _keys(value, f"{key}.")
        elif key in TERMS:
            yield f"{key}.NAME{TERMS[key]}", ""
            own = [f"{key}.{name}" for name in built_in(key)]
            own += [f"noise.{name}" for name, term in built_in(key).items() if "noise" in term]
            yield from ((f"  {line}", "") for line in textwrap.wrap(" ".join(own), WIDTH))
        else:
            choices = "|".join(str(one) for one in entry.metadata.get("choices", ()) if one is not None)
            notes = [note for note in (choices, comments.get(entry.name)) if note]
            yield f"{key}={_text(value)}", "; ".join(notes)


def _comments(schema: type) -> dict[str, str]:
    sources = [inspect.getsource(owner) for owner in reversed(schema.__mro__) if is_dataclass(owner)]
    return dict(re.findall(r"(?m)^    (\w+): .*?  # (.*)$", "\n".join(sources)))


def _text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_text, value))}]"
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
