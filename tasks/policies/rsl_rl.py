"""The actor of an rsl_rl checkpoint, versions 1 to 5."""

import re
from pathlib import Path
from pickle import UnpicklingError

import torch
import yaml
from torch import nn

from sinew.conf.errors import UserError

ACTIVATIONS = {
    "elu": nn.ELU,
    "selu": nn.SELU,
    "relu": nn.ReLU,
    "lrelu": nn.LeakyReLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "softplus": nn.Softplus,
    "gelu": nn.GELU,
    "swish": nn.SiLU,
    "mish": nn.Mish,
}
EPSILON = 0.01  # of its normaliser, which does not store it
LAYER = re.compile(r"(?:actor|mlp)\.(\d+)\.(weight|bias)")
NORMALISER = re.compile(r"(?:actor_)?obs_normalizer\.(\w+)")
TRAINING_ONLY = re.compile(r"critic.*|memory_c\..*|(log_)?std|distribution\.(log_)?std_param")


class Actor(nn.Module):
    def __init__(self, path: Path, actions: int) -> None:
        super().__init__()
        try:
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        except (UnpicklingError, RuntimeError, EOFError, KeyError, IndexError):
            raise UserError(f"{path} is neither TorchScript nor a checkpoint of plain tensors.") from None
        if not isinstance(checkpoint, dict) or not checkpoint.keys() & {"actor_state_dict", "model_state_dict"}:
            raise UserError(f"{path} is not an rsl_rl checkpoint: it has no actor_state_dict or model_state_dict.")
        moments = dict(checkpoint.get("obs_norm_state_dict") or {})
        layers: dict[int, dict[str, torch.Tensor]] = {}
        for key, tensor in (checkpoint.get("actor_state_dict") or checkpoint["model_state_dict"]).items():
            if (match := LAYER.fullmatch(key)) and tensor.ndim == (2 if match[2] == "weight" else 1):
                layers.setdefault(int(match[1]), {})[match[2]] = tensor
            elif match := NORMALISER.fullmatch(key):
                moments[match[1]] = tensor
            elif not TRAINING_ONLY.fullmatch(key):
                raise UserError(f"Unknown layer '{key}': Sinew reads checkpoints whose actor is a plain MLP.")
        if not layers:
            raise UserError(f"{path} holds no actor.")
        activation, settings = _agent_settings(path)
        self.mlp = nn.Sequential()
        for index in sorted(layers):
            # With a state-dependent deviation, the last layer gives the means and then the deviations.
            rows = actions if index == max(layers) and len(layers[index]["bias"]) == 2 * actions else None
            linear = nn.Linear(*layers[index]["weight"][:rows].shape[::-1])
            linear.load_state_dict({name: tensor[:rows] for name, tensor in layers[index].items()})
            self.mlp.extend([linear] if index == max(layers) else [linear, activation()])
        self.mean = moments.get("_mean", torch.zeros(1))
        self.std = moments["_std"] + EPSILON if moments else torch.ones(1)
        self.limit = float(settings["clip_actions"]) if settings.get("clip_actions", "null") != "null" else None

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        action = self.mlp((obs - self.mean) / self.std)
        return action if self.limit is None else action.clamp(-self.limit, self.limit)


def _agent_settings(checkpoint: Path) -> tuple[type[nn.Module], dict]:
    """The activation and the other settings in the `params/agent.yaml` that Isaac Lab and mjlab write."""
    path = checkpoint.parent / "params" / "agent.yaml"
    if not path.is_file():
        print(f"A checkpoint does not record its activation, and there is no {path}: taking ELU.")
        return nn.ELU, {}
    settings = yaml.load(path.read_bytes(), yaml.BaseLoader)  # reads Python's tags as plain text
    actor: dict[str, str] = next(
        (settings[key] for key in ("actor", "policy") if "activation" in settings.get(key, ())), {}
    )
    if (name := actor.get("activation", "elu")) not in ACTIVATIONS:
        raise UserError(f"Unknown activation '{name}' in {path}. Sinew knows {', '.join(ACTIVATIONS)}.")
    return ACTIVATIONS[name], settings
