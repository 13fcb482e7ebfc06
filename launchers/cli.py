"""The `sinew` command. It imports a command's code only once its settings have been accepted."""

import gc
import os
import sys
from dataclasses import dataclass
from pkgutil import resolve_name

from sinew.conf.errors import UserError, nearest
from sinew.conf.settings import parse

# Read at import by the libraries they address, and inherited by workers.
ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "1",
    "RAY_worker_niceness": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RL_WARNINGS": "0",  # or TorchRL asks for a newer PyTorch than Isaac Lab pins
}


@dataclass(frozen=True)
class Command:
    job: str
    schema: str  # under sinew.conf
    function: str  # under sinew.launchers
    positional: str | None = None  # the key that a bare first word sets


COMMANDS = {
    "train-rs": Command("joint logs -> RS model", "refine:TrainRs", "refine.train:train_rs"),
    "train-loco": Command("robot and RS model -> policy", "loco:TrainLoco", "loco:train_loco"),
    "adapt": Command("policy and changed robot -> adapted policy", "adapt:Adapt", "adapt.command:adapt"),
    "collect": Command("excite a robot and write joint logs", "refine:Collect", "refine.collect:collect"),
    "eval": Command("score runs", "evaluate:Eval", "evaluate.command:evaluate", "run"),
    "play": Command("watch or drive a policy", "evaluate:Play", "evaluate.play:play", "run"),
    "export": Command("write a policy for Unitree's runner", "tools:Export", "export:export", "run"),
    "new-robot": Command("MJCF or URDF -> robot YAML", "new_robot:NewRobot", "new_robot.command:new_robot", "file"),
    "serve-robot": Command("a simulated Go2 on DDS", "go2:ServeRobot", "go2.serve:serve_robot"),
    "sweep": Command("seeds and settings on Ray Tune", "sweep:Sweep", "sweep:sweep", "command"),
    "ui": Command("the MLflow UI, on localhost", "tools:Ui", "tracking:ui"),
}


def set_environment() -> None:
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    if not os.environ.get("RAY_ADDRESS"):
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system, this keeps a Ray of our own on loopback


def run(name: str, words: list[str]) -> None:
    if name not in COMMANDS:
        raise UserError(f"Unknown command '{name}'. {nearest(name, COMMANDS)}")
    command = COMMANDS[name]
    schema = resolve_name(f"sinew.conf.{command.schema}")
    if "--help" in words or "-h" in words:
        print(f"sinew {name} key=value ...: {command.job}\n\n{_describe(schema)}")
        return
    if command.positional and words and "=" not in words[0]:
        words = [f"{command.positional}={words[0]}", *words[1:]]
    settings = parse(schema, words)
    gc.set_threshold(200_000, 20, 100)  # the default has it walk the libraries' objects again and again as they load
    resolve_name(f"sinew.launchers.{command.function}")(settings)


def _describe(schema: type) -> str:
    """The schema's fields as they stand in the source, where each has its default and a comment."""
    import inspect
    import re

    owners = [owner for owner in schema.__mro__ if owner is not object]
    lines = [line.strip() for owner in owners for line in re.findall(r"(?m)^    \w+: .*$", inspect.getsource(owner))]
    return "\n".join(f"  {line}" for line in lines)


def main() -> None:
    set_environment()
    if len(sys.argv) < 2 or sys.argv[1] in ("-h", "--help"):
        print("sinew COMMAND key=value ...\n")
        print("\n".join(f"  {name:12} {command.job}" for name, command in COMMANDS.items()))
        return
    try:
        run(sys.argv[1], sys.argv[2:])
    except UserError as error:
        print(f"sinew: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
