"""Turns YAML files and `key=value` overrides into a checked instance of a schema."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, cast

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, MissingMandatoryValue, OmegaConfBaseException

from sinew.conf.errors import UserError, nearest
from sinew.conf.files import Loader, read_yaml

type Layer = Mapping[str, Any]
"""Nested keys and values. Layers are merged in order, and the later one wins."""


@dataclass
class Settings:
    """The base of every command's schema."""

    @classmethod
    def given(cls, overrides: Sequence[str]) -> list[Layer]:
        """What the user asked for: the file that `config=` names, then the other overrides."""
        typed = [override_layer(cls, override) for override in overrides]
        files = [Path(layer["config"]).expanduser() for layer in typed if "config" in layer]
        return [*(cls.read_config(path) for path in files), *(layer for layer in typed if "config" not in layer)]

    @classmethod
    def read_config(cls, path: Path) -> Layer:
        return read_yaml(path)

    @classmethod
    def expand(cls, layer: Layer) -> Layer:
        """Rewrite a layer's shorthands in the schema's own keys."""
        return layer

    def defaults(self, given: Sequence[Layer]) -> list[Layer]:
        """The layers that go under the user's. `self` holds what the user gave, over the schema alone."""
        return []

    def check(self) -> None:
        """Refuse combinations of values that cannot work."""

    def unused(self) -> dict[str, str]:
        """The keys, or groups of them, that would have no effect with these settings, and why."""
        return {}

    def to_config(self) -> dict[str, Any]:
        """Plain containers, which `build` turns back into these settings."""
        return asdict(self)


def choice(default: Any, *others: Any) -> Any:
    """A field that takes one of a few values; the first is its default."""
    return field(default=default, metadata={"choices": (default, *others)})


def bounded(default: Any, low: float = -math.inf, high: float = math.inf) -> Any:
    """A numeric field within [low, high]."""
    return field(default=default, metadata={"range": (low, high)})


def pair(first: float, second: float, low: float = -math.inf, high: float = math.inf) -> Any:
    """A range, [first, second] by default, whose ends are within [low, high]."""
    return field(default_factory=lambda: [first, second], metadata={"pair": True, "range": (low, high)})


def items(*values: Any, low: float = -math.inf, high: float = math.inf) -> Any:
    """A list. Numbers in it are within [low, high]."""
    return field(default_factory=lambda: list(values), metadata={"range": (low, high)})


def parse[T: Settings](schema: type[T], overrides: Sequence[str] = ()) -> T:
    """A command's settings: the schema, then the defaults that the overrides select, then the overrides."""
    given = schema.given(overrides)
    settings = build(schema, *build(schema, *given).defaults(given), *given)
    _refuse_unused(settings, given)
    settings.check()
    return settings


def build[T](schema: type[T], *layers: Layer) -> T:
    """Merge `layers` onto `schema`, and check each value."""
    config = OmegaConf.structured(schema)
    try:
        for layer in layers:
            config.merge_with(_literal(schema.expand(layer) if issubclass(schema, Settings) else layer))
        settings = cast(T, OmegaConf.to_object(config))
    except (ConfigKeyError, ConfigAttributeError) as error:
        known = flatten(cast(dict[str, Any], OmegaConf.to_container(config)))
        raise UserError(f"Unknown key '{error.full_key}'. {_nearest_key(str(error.full_key), known)}") from None
    except MissingMandatoryValue as error:
        raise UserError(f"'{error.full_key}' is required.") from None
    except (OmegaConfBaseException, TypeError) as error:
        key = getattr(error, "full_key", None) or ", ".join(layer)
        raise UserError(f"Bad value for '{key}': {str(error).splitlines()[0]}") from None
    for key, value, rules in _leaves(settings):
        _check(key, value, rules)
    return settings


def as_settings[T](schema: type[T], settings: T | Layer) -> T:
    """Settings as they are, or from the plain containers that a checkpoint holds them in."""
    return build(schema, settings) if isinstance(settings, Mapping) else settings


def override_layer(schema: type, override: str) -> dict[str, Any]:
    """`a.b=1` as {a: {b: 1}}."""
    key, equals, text = override.partition("=")
    if not equals or not key or not text:
        raise UserError(f"Settings are written key=value, not '{override}'.")
    names = (key.lower() if key[0].isupper() else key).split(".")  # make's variables are in capitals
    # Text is taken as typed: YAML would turn out=010 into 8 and rs=no into False.
    text_keys = ["config", *(entry.name for entry in fields(schema) if entry.type in (str, str | None))]
    try:
        value = text if ".".join(names) in text_keys else yaml.load(text, Loader)
    except yaml.YAMLError:
        raise UserError(f"Bad value for '{key}': '{text}' is not a number, a word, a [list] or a {{map}}.") from None
    for name in reversed(names):
        value = {name: value}
    return cast(dict[str, Any], value)


def flatten(tree: Layer, prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in tree.items():
        flat.update(flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value})
    return flat


def _refuse_unused(settings: Settings, given: Sequence[Layer]) -> None:
    # A run's stored config names every key, whether or not it asks for it.
    asked = [key for layer in given if not {"command", "seed", "ppo"} <= set(layer) for key in flatten(layer)]
    for group, reason in settings.unused().items():
        if key := next((key for key in asked if key == group or key.startswith(f"{group}.")), None):
            raise UserError(f"{key}= would have no effect: {reason}. Leave it out.")


def _literal(value: Any, is_parameter: bool = False) -> Any:
    """Keep OmegaConf from reading ${...} in text, and let it take 1e6 for an integer, except in a term's params."""
    if isinstance(value, Mapping):
        return {key: _literal(item, is_parameter or key == "params") for key, item in value.items()}
    if isinstance(value, list):
        return [_literal(item, is_parameter) for item in value]
    if isinstance(value, str):
        return re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    return int(value) if isinstance(value, float) and value.is_integer() and not is_parameter else value


def _nearest_key(key: str, known: Mapping[str, Any]) -> str:
    nested = [name for name in known if name.endswith(f".{key}")]
    return nearest(key, nested or known)


def _leaves(node: Any, prefix: str = "") -> Iterator[tuple[str, Any, Mapping[str, Any]]]:
    if is_dataclass(node):
        for entry in fields(node):
            value = getattr(node, entry.name)
            yield prefix + entry.name, value, entry.metadata
            yield from _leaves(value, f"{prefix}{entry.name}.")
    elif isinstance(node, dict | list):
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            yield f"{prefix}{key}", value, {}
            yield from _leaves(value, f"{prefix}{key}.")


def _check(key: str, value: Any, rules: Mapping[str, Any]) -> None:
    if isinstance(value, float) and not math.isfinite(value):
        raise UserError(f"Bad value for '{key}': {value} is not a finite number.")
    if "choices" in rules and value not in rules["choices"]:
        names = [str(name) for name in rules["choices"] if name is not None]
        raise UserError(f"'{key}' is one of {', '.join(names)}, not '{value}'. {nearest(str(value), names)}")
    if "range" in rules:
        low, high = rules["range"]
        for number in value if isinstance(value, list) else [value]:
            if isinstance(number, list | dict):
                raise UserError(f"'{key}' is a flat list, not {value}.")
            if isinstance(number, int | float) and not low <= number <= high:
                limit = f"at least {low:g}" if high == math.inf else f"between {low:g} and {high:,.10g}"
                raise UserError(f"'{key}' must be {limit}, not {value}.")
    if "pair" in rules and (len(value) != 2 or value[0] > value[1]):
        raise UserError(f"'{key}' is a range, [low,high], not {value}.")
