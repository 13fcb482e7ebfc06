"""The actor of an rsl_rl checkpoint, versions 1 to 5."""

import re
from collections.abc import Mapping
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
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
    def __init__(self, path: Path, actions: int, agent: Mapping[str, Any]) -> None:
        """`agent` is the agent.yaml that Isaac Lab and mjlab write, or empty."""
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
        activation, self.mlp = _activation(path, agent), nn.Sequential()
        for index in sorted(layers):
            linear = nn.Linear(*layers[index]["weight"].shape[::-1])
            linear.load_state_dict(layers[index])
            self.mlp.extend([linear] if index == max(layers) else [linear, activation()])
        self.mean = moments.get("_mean", torch.zeros(1))
        self.std = moments["_std"] + EPSILON if moments else torch.ones(1)
        # With two outputs for each action, those are a Gaussian's means and deviations, or a Beta's two parameters.
        self.halves = 2 if len(layers[max(layers)]["bias"]) == 2 * actions else 1
        self.beta_range = _beta_range(path, agent) if self.halves == 2 else None

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        outputs = self.mlp((obs - self.mean) / self.std).chunk(self.halves, dim=1)
        if not self.beta_range:
            return outputs[0]
        (low, high), (alpha, beta) = self.beta_range, (nn.functional.softplus(half) + 1 for half in outputs)
        return low + (high - low) * alpha / (alpha + beta)


def _settings(agent: Mapping[str, Any]) -> Mapping[str, Any]:
    return next((agent[key] for key in ("actor", "policy") if "activation" in (agent.get(key) or ())), {})


def _activation(checkpoint: Path, agent: Mapping[str, Any]) -> type[nn.Module]:
    if not agent:
        print(f"{checkpoint.name} does not record its activation, and there is no params/agent.yaml: taking ELU.")
    if (name := _settings(agent).get("activation", "elu")) not in ACTIVATIONS:
        raise UserError(f"Unknown activation '{name}' in params/agent.yaml. Sinew knows {', '.join(ACTIVATIONS)}.")
    return ACTIVATIONS[name]


def _beta_range(checkpoint: Path, agent: Mapping[str, Any]) -> tuple[float, float] | None:
    """None for a Gaussian."""
    settings = _settings(agent)
    distribution = settings.get("distribution_cfg") or {}
    kind = re.split("[.:]", distribution.get("class_name", ""))[-1]
    if kind == "BetaDistribution":
        return distribution.get("action_range") or (-1.0, 1.0)
    if kind == "HeteroscedasticGaussianDistribution" or settings.get("state_dependent_std"):
        return None
    raise UserError(
        f"{checkpoint} has two outputs for each action. Its params/agent.yaml must say, in actor.distribution_cfg."
        "class_name, whether they are of a BetaDistribution or a HeteroscedasticGaussianDistribution."
    )
