"""The policy, the robot and the conditions that the keys of `eval` and `play` name."""

from typing import TYPE_CHECKING

from sinew.conf.errors import UserError
from sinew.conf.evaluate import Choice, Simulated
from sinew.conf.robot import Robot, load_robot
from sinew.conf.runs import names_a_run, run_robot
from sinew.launchers.policies import find_policy, locate
from sinew.tasks.evaluation.trial import Subject
from sinew.tasks.robots.conditions import Delay, Friction, Payload
from sinew.tasks.robots.model import Edit
from sinew.tasks.robots.shoes import shoe_edit

if TYPE_CHECKING:
    from sinew.tasks.rs.model import RsModel


def default_run(settings: Choice) -> str:
    name = load_robot(settings.robot or "go2").name
    print(f"No run= was given, so this is the shipped {name}.")
    return name


def find_subject(run: str, settings: Simulated) -> Subject:
    """A broken export is refused here, before anything is written or moves."""
    folder, config = locate(run)
    if config.get("task"):
        raise UserError(f"{run} trained task={config['task']}, and only that task knows what its policy observes.")
    if not config and not settings.robot:
        raise UserError(f"{run} does not say which robot it drives. Add robot=, for example robot=go2.")
    robot = load_robot(settings.robot) if settings.robot else run_robot(folder)
    policy = find_policy(run, robot)
    shoe = settings.shoe or config.get("shoe")
    if shoe and not settings.shoe:
        print(f"{run} wears shoe={shoe}, which it was adapted to; shoe=none takes it off.")
    edits: list[Edit] = [shoe_edit(shoe, robot)] if shoe else []
    subject = Subject(policy, robot, settings.plant, [*edits, *conditions(settings, robot)], find_rs(settings, robot))
    subject.check()
    return subject


def conditions(settings: Simulated, robot: Robot) -> list[Edit]:
    edits: list[Edit] = [Payload(robot, settings.payload)] if settings.payload else []
    edits += [Delay(settings.delay)] if settings.delay else []
    edits += [Friction(settings.friction)] if settings.friction else []
    return edits


def find_rs(settings: Simulated, robot: Robot) -> "RsModel | None":
    if not names_a_run(settings.rs):
        return None
    from sinew.tasks.rs.model import load_rs  # imports PyTorch, which a policy does not need

    return load_rs(str(settings.rs), robot)


def terrain_of(run: str) -> str | None:
    """What a run of train-loco was trained on."""
    return locate(run)[1].get("terrain")
