"""How a reward, an observation or a kind of terrain is declared. Sinew's own are in terms.yaml."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any

from sinew.conf.errors import UserError, nearest
from sinew.conf.files import CONF, read_yaml
from sinew.conf.settings import bounded

RESERVED = ("mean", "history_length", "history_order", "scale_first", "use_gym_history")  # in logs or deploy.yaml


@dataclass
class WeightedTerm:
    """A reward, or a kind of terrain. A number alone sets its weight."""

    func: str | None = None  # module:function; left out for one of Sinew's own
    weight: float | None = None
    params: dict[str, Any] = field(default_factory=dict)  # keyword arguments of the function


@dataclass
class ObservationTerm:
    func: str | None = None  # module:function; left out for one of Sinew's own
    params: dict[str, Any] = field(default_factory=dict)  # keyword arguments of the function
    noise: float | None = bounded(None, 0)  # the half-width of uniform noise on what the actor is given
    mirror: Any = None  # what becomes of its values when left and right are swapped; see docs/extending.md


@cache
def built_in(group: str) -> dict[str, dict[str, Any]]:
    """Sinew's own `rewards`, `observations` or `terrains`."""
    return read_yaml(CONF / "terms.yaml")[group]


def is_onboard(observation: str) -> bool:
    return bool(built_in("observations").get(observation, {}).get("onboard"))


def declared[T: (WeightedTerm, ObservationTerm)](group: str, name: str, given: T) -> T:
    """The whole declaration: what the settings give, over Sinew's own term of that name."""
    own = {key: value for key, value in built_in(group).get(name, {}).items() if key != "onboard"}
    # The parameters of our function are not those of one that replaces it.
    params = (own.get("params", {}) if given.func in (None, own.get("func")) else {}) | given.params
    fields: dict[str, Any] = own | compact(given) | {"params": params}
    return type(given)(**fields)


def compact(term: WeightedTerm | ObservationTerm) -> dict[str, Any]:
    """The fields that are set."""
    return {key: value for key, value in asdict(term).items() if value not in (None, {})}


def check_terms(group: str, terms: Mapping[str, WeightedTerm | ObservationTerm]) -> None:
    for name, term in terms.items():
        key = f"{group}.{name}"
        if name not in built_in(group) and not term.func:
            hint = nearest(key, [f"{group}.{known}" for known in built_in(group)])
            raise UserError(f"Sinew has no term '{key}'. {hint} A term of your own needs func: module:function.")
        if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or name in RESERVED:
            raise UserError(f"'{key}' needs another name: letters, digits and _, and none of {', '.join(RESERVED)}.")
        if isinstance(term, WeightedTerm) and declared(group, name, term).weight is None:
            raise UserError(f"'{key}' needs a weight.")
        if group == "observations" and is_onboard(name) and (term.func or term.params):
            raise UserError(f"A robot's runner measures '{name}' its own way. Give your term another name.")
