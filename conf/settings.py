"""Turns YAML and `key=value` words into a checked instance of a schema."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, cast

import yaml
from omegaconf import DictConfig, OmegaConf, StringNode
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, MissingMandatoryValue, OmegaConfBaseException

from sinew.conf.errors import UserError, nearest

CONF = Path(__file__).parent


@dataclass
class Settings:
    """The base of every command's schema."""

    @classmethod
    def own_words(cls, words: Sequence[str]) -> list[str]:
        """The words that are keys of this schema. The rest go to `take`."""
        return list(words)

    def take(self, words: Sequence[str]) -> None:
        """Accept the words that are meant for another command."""

    def defaults(self) -> list[Mapping[str, Any]]:
        """Layers that go between the schema and the user's words, chosen from what the user typed."""
        return []

    def check(self) -> None:
        """Refuse combinations of values that cannot work."""


def choice(default: Any, *others: Any) -> Any:
    """A field that takes one of a few values; the first is its default."""
    return field(default=default, metadata={"choices": (default, *others)})


def bounded(default: Any, low: float = -math.inf, high: float = math.inf) -> Any:
    """A numeric field within [low, high]."""
    return field(default=default, metadata={"range": (low, high)})


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"Cannot read {path}: {error}") from error
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold a YAML mapping of keys to values.")
    return content


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in tree.items():
        flat.update(flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value})
    return flat


def build[T](schema: type[T], *layers: Mapping[str, Any], words: Sequence[str] = ()) -> T:
    """Merge `layers`, then `words`, onto `schema`."""
    config = OmegaConf.structured(schema)
    try:
        for layer in layers:
            config.merge_with(layer)
        for word in words:
            _assign(config, word)
        settings = cast(T, OmegaConf.to_object(config))
    except (ConfigKeyError, ConfigAttributeError) as error:
        known = flatten(cast(dict[str, Any], OmegaConf.to_container(config)))
        raise UserError(f"Unknown key '{error.full_key}'. {_nearest_key(str(error.full_key), known)}") from None
    except MissingMandatoryValue as error:
        raise UserError(f"'{error.full_key}' is required.") from None
    except OmegaConfBaseException as error:
        raise UserError(f"Bad value for '{error.full_key}': {str(error).splitlines()[0]}") from None
    for key, value, rules in _leaves(settings):
        _check(key, value, rules)
    return settings


def parse[T: Settings](schema: type[T], words: Sequence[str]) -> T:
    """A command's settings: the schema, then the defaults that the words select, then the words."""
    own = schema.own_words(words)
    selectors = [word for word in own if "." not in word.partition("=")[0]]
    settings = build(schema, *build(schema, words=selectors).defaults(), words=own)
    settings.take([word for word in words if word not in own])
    settings.check()
    return settings


def _assign(config: DictConfig, word: str) -> None:
    key, equals, text = word.partition("=")
    if not equals or not key or not text:
        raise UserError(f"Settings are written key=value, not '{word}'.")
    key = key.lower()
    # Text is taken as typed: YAML would turn out=010 into 8 and rs=no into False.
    if isinstance(config._get_node(key, validate_access=False), StringNode):
        config[key] = text.replace("${", "\\${")
        return
    try:
        value = OmegaConf.from_dotlist([f"value={text}"]).value
    except yaml.YAMLError:
        raise UserError(f"Bad value for '{key}': '{text}' is not a number, a word or a [list].") from None
    layer = OmegaConf.create()
    OmegaConf.update(layer, key, int(value) if isinstance(value, float) and value.is_integer() else value)
    config.merge_with(layer)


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
    if "range" in rules and value is not None:
        low, high = rules["range"]
        if not low <= value <= high:
            limit = f"at least {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
            raise UserError(f"'{key}' must be {limit}, not {value}.")
