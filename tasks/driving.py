"""Opens the robot that a command drives, whichever `source=` names."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from sinew.conf.connection import Connection
from sinew.conf.errors import UserError
from sinew.conf.robot import Robot, hidden_number
from sinew.tasks.hardware.gate import Act, check_drive, linked_robot, rehearse
from sinew.tasks.policies.runner import Controller
from sinew.tasks.robots.driven import DrivenRobot, Log
from sinew.tasks.robots.hidden import HiddenPlant
from sinew.tasks.robots.model import Edit
from sinew.tasks.robots.plant import STEP, Plant
from sinew.tasks.robots.tendon import DRIVES, TendonPlant

if TYPE_CHECKING:
    from sinew.tasks.rs.model import RsModel


@contextmanager
def open_robot(
    connection: Connection,
    robot: Robot,
    controller: Controller | None = None,
    act: Act | None = None,
    *,
    edits: Sequence[Edit] = (),
    plant: str | None = None,
    hanging: bool = False,
    seed: int = 0,
    command: Sequence[float] = (),
    rs: "RsModel | None" = None,
    log: Log | None = None,
) -> Iterator[DrivenRobot]:
    """A robot at its home pose, which can measure all that `controller` needs.

    `edits`, `plant`, `rs` and `seed` describe a simulated one. A real one moves only once `act`, the policy, has walked
    on that model, also at `command`. It lies down when the block ends. All but Isaac Lab's can keep a `log`.
    """
    check_source(connection, robot, controller)
    if connection.on_hardware:
        from sinew.tasks.hardware.session import connect  # its DDS library is optional

        real = linked_robot(connection.source, robot)
        if controller:
            assert act, "a policy reaches a real robot only after its rehearsal"
            rehearse(real, make_plant(robot, controller, edits=edits, plant=plant), controller, act, command)
        with connect(connection, real, hanging) as linked:
            linked.log = log
            yield linked
    elif connection.SIMULATORS[connection.source] == "isaaclab" and (plant or robot.plant) == "nominal":
        from sinew.tasks.safebox.isaac_robot import simulate  # Isaac Lab takes seconds to import

        with simulate(robot, edits, controller.period if controller else robot.period) as simulated:
            if controller:
                controller.simulated = simulated
            yield simulated
    else:  # only plain MuJoCo has the tendon plant
        simulation = make_plant(robot, controller, edits=edits, plant=plant, hanging=hanging, seed=seed, rs=rs)
        if log:
            from sinew.tasks.robots.logged import LoggedPlant  # imports SciPy

            yield LoggedPlant(simulation, log)
        else:
            yield simulation


def check_source(connection: Connection, robot: Robot, controller: Controller | None) -> None:
    """Refuse a source that cannot drive this robot, or measure what this policy needs."""
    if connection.on_hardware and controller and any(term.name == "base_lin_vel" for term in controller.terms):
        raise UserError(
            f"The policy observes base_lin_vel, which source={connection.source} cannot measure. "
            "It runs in simulation. For a real robot, train with that among the critic's observations alone."
        )
    if connection.on_hardware:
        own = (np.array(robot.column(key)) for key in ("kp", "kd", "home"))
        kp, kd, home = (controller.kp, controller.kd, controller.home) if controller else own
        check_drive(linked_robot(connection.source, robot), kp, kd, home, (controller or robot).period)
    if controller and controller.task_terms and connection.SIMULATORS.get(connection.source) != "mujoco":
        plain = next(source for source, simulator in connection.SIMULATORS.items() if simulator == "mujoco")
        raise UserError(
            f"The policy observes {', '.join(controller.task_terms)}, which source={connection.source} cannot measure. "
            f"It runs with source={plain}. For a real robot, train with that among network.privileged instead."
        )


def make_plant(
    robot: Robot,
    controller: Controller | None = None,
    *,
    edits: Sequence[Edit] = (),
    plant: str | None = None,
    hanging: bool = False,
    seed: int = 0,
    rs: "RsModel | None" = None,
) -> Plant:
    """The robot in plain MuJoCo: `plant` is as plant= takes it, and by default the robot's own. `rs` replaces it."""
    dt = controller.period / math.ceil(controller.period / STEP - 1e-9) if controller else STEP
    if rs:
        from sinew.tasks.rs.plant import RefinedPlant  # only this plant needs PyTorch

        simulated: Plant = RefinedPlant(robot, rs, edits, fixed_base=hanging, dt=dt)
    elif (number := hidden_number(plant)) is not None:
        simulated = HiddenPlant(robot, number, edits, fixed_base=hanging, dt=dt, seed=seed)
    elif (kind := plant or robot.plant) in DRIVES:
        simulated = TendonPlant(robot, edits, kind=kind, fixed_base=hanging, dt=dt, seed=seed)
    else:
        simulated = Plant(robot, edits, fixed_base=hanging, dt=dt)
    if controller:
        controller.simulated = simulated
    if controller and controller.task_terms:
        from sinew.tasks.velocity.probe import Probe  # only such a policy needs Isaac Lab

        controller.probe = Probe(controller, controller.task_code(), simulated)
    return simulated
