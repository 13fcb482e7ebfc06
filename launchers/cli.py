"""The `sinew` command. It imports a command's code only once its settings have been accepted."""

import errno
import gc
import os
import shutil
import sys
from dataclasses import dataclass
from pkgutil import resolve_name

from sinew.conf.errors import UserError, nearest
from sinew.conf.settings import parse
from sinew.conf.training import Training
from sinew.launchers.help import describe
from sinew.launchers.signals import Interrupted, interruptible

# Read at import by the libraries they address, and inherited by workers.
ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "1",
    "RAY_worker_niceness": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "GOMP_SPINCOUNT": "3000",  # PyTorch's idle threads soon sleep: on a busy machine, spinning starves the others
    "RL_WARNINGS": "0",  # or TorchRL asks for a newer PyTorch than Isaac Lab pins
}
DISK_ERRORS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EPERM


@dataclass(frozen=True)
class Command:
    job: str
    schema: str  # under sinew.conf
    function: str  # the name of its function, and of that one's module under sinew.launchers.commands
    positional: str | None = None  # the key that a bare first word sets


COMMANDS = {
    "train-rs": Command("joint logs -> RS model", "refine:TrainRs", "train_rs"),
    "train-loco": Command("robot and RS model -> policy", "loco:TrainLoco", "train_loco"),
    "adapt": Command("policy and changed robot -> adapted policy", "adapt:Adapt", "adapt"),
    "collect": Command("excite a robot and write joint logs", "refine:Collect", "collect"),
    "eval": Command("score runs", "evaluate:Eval", "evaluate", "run"),
    "play": Command("watch or drive a policy", "evaluate:Play", "play", "run"),
    "export": Command("write a policy for Unitree's runner", "tools:Export", "export", "run"),
    "new-robot": Command("MJCF or URDF -> robot YAML", "new_robot:NewRobot", "new_robot", "file"),
    "serve-robot": Command("a simulated Go2 on DDS", "connection:ServeRobot", "serve_robot"),
    "sweep": Command("seeds and settings on Ray Tune", "sweep:Sweep", "sweep", "command"),
    "reproduce": Command("both papers' tables, from scratch", "reproduce:Reproduce", "reproduce"),
    "ui": Command("the MLflow UI, on localhost", "tools:Ui", "ui"),
}
TRACKED = ("train-rs", "train-loco", "adapt", "eval", "sweep", "reproduce")  # in MLflow


def set_environment() -> None:
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    if not os.environ.get("RAY_ADDRESS"):
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system, this keeps a Ray of our own on loopback


def run(name: str, overrides: list[str], is_whole_process: bool = False) -> None:
    if name not in COMMANDS:
        raise UserError(f"Unknown command '{name}'. {nearest(name, COMMANDS)}")
    command = COMMANDS[name]
    schema = resolve_name(f"sinew.conf.{command.schema}")
    if "--help" in overrides or "-h" in overrides:
        print(f"sinew {name} key=value ...: {command.job}\n\n{describe(schema)}")
        return
    if command.positional and overrides and "=" not in overrides[0]:
        overrides = [f"{command.positional}={overrides[0]}", *overrides[1:]]
    settings = parse(schema, overrides)
    if is_whole_process and name in TRACKED:
        resolve_name("sinew.launchers.tracking.client:load_early")()
    gc.set_threshold(200_000, 20, 100)  # the default has it walk the libraries' objects again and again as they load
    if isinstance(settings, Training) and settings.is_self_contained and "torch" not in sys.modules:
        resolve_name("sinew.launchers.imports:import_quickly")()
    resolve_name(f"sinew.launchers.commands.{command.function}:{command.function}")(settings)


def main() -> None:
    set_environment()
    if len(sys.argv) < 2 or sys.argv[1] in ("-h", "--help"):
        print("sinew COMMAND key=value ...\n")
        print("\n".join(f"  {name:12} {command.job}" for name, command in COMMANDS.items()))
        return
    try:
        with interruptible():
            run(sys.argv[1], sys.argv[2:], is_whole_process=True)
    except UserError as error:
        print(f"sinew: {error}", file=sys.stderr)
        sys.exit(2)
    except shutil.Error as error:  # a folder's copy gathers the errors of its files, as text
        print(f"sinew: Cannot copy: {error.args[0][0][-1]}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if error.errno not in DISK_ERRORS:
            raise
        print(
            f"sinew: Cannot use {error.filename or 'the disk'}: {error.strerror}. What was saved is whole.",
            file=sys.stderr,
        )
        sys.exit(2)
    except KeyboardInterrupt as error:
        sys.exit(error.status if isinstance(error, Interrupted) else 130)


if __name__ == "__main__":
    main()
