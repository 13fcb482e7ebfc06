"""An Isaac Lab scene with one of our robots in it. Nothing is downloaded."""

import hashlib
import io
import logging
import subprocess
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from importlib.metadata import version
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mujoco
import numpy as np
import platformdirs
import warp as wp
from isaaclab.actuators import ImplicitActuatorCfg
from isaaclab.app import launch_simulation
from isaaclab.assets import ArticulationCfg, AssetBaseCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.sensors import ContactSensorCfg
from isaaclab.sim import SimulationCfg, UsdFileCfg
from isaaclab_newton.physics import NewtonCfg, NewtonShapeCfg
from isaaclab_newton.sim.schemas import NewtonArticulationCfg

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.tasks.physics.names import scene_name, with_scene_names
from sinew.tasks.physics.solver import SolverCfg
from sinew.tasks.robots.model import Edit, add_floor, robot_spec

CACHE = platformdirs.user_cache_path("sinew") / "usd"
CONTACTS = "contact_forces"  # the scene's contact sensor, under the name that Isaac Lab's own tasks give theirs

_running = ExitStack()  # the one environment that a process can hold


def simulation_cfg(
    dt: float, substeps: int, device: str = "cpu", engine: str | None = None, contacts: int = 16
) -> SimulationCfg:
    """Physics steps of `dt` seconds, each in `substeps`, with room for `contacts` a world.

    `engine` is "cpu" or "warp", and follows the device unless named.
    """
    solver = SolverCfg(
        engine=engine,
        position_only=True,
        integrator="implicitfast",
        iterations=10,
        ls_iterations=20,
        nconmax=contacts,
        njmax=4 * contacts + 48,
    )
    physics = NewtonCfg(solver_cfg=solver, num_substeps=substeps, default_shape_cfg=NewtonShapeCfg(gap=0.0))
    return SimulationCfg(device=device, dt=dt, physics=physics, save_logs_to_file=False)


def scene_cfg(
    robot: Robot,
    envs: int,
    edits: Sequence[Edit] = (),
    *,
    ground: Sequence[Edit] = (),
    fixed_base: bool = False,
) -> InteractiveSceneCfg:
    """`scene["robot"]`, with joints in the YAML's order. All worlds share one origin.

    `edits` change the robot, and `ground` adds geoms to the floor. With a free base there is a floor, and
    `scene["contact_forces"]` senses every body; with a fixed one nothing collides.
    """
    spec = robot_spec(robot, fixed_base=fixed_base)
    for edit in edits:
        edit(spec)
    if fixed_base:
        keep_geoms(spec, [])
    # Newton would turn self-collision on, whatever the MJCF says.
    itself = any(one.contype & other.conaffinity for one in spec.geoms for other in spec.geoms)
    if itself:
        _exclude_by_masks(spec)
    scene = InteractiveSceneCfg(num_envs=envs, env_spacing=0.0)
    scene.robot = ArticulationCfg(
        prim_path="{ENV_REGEX_NS}/Robot",
        spawn=UsdFileCfg(
            usd_path=_usd(spec, robot.base), articulation_props=[NewtonArticulationCfg(self_collision_enabled=itself)]
        ),
        init_state=ArticulationCfg.InitialStateCfg(
            pos=(0.0, 0.0, robot.height), joint_pos=_by_joint(robot, "home"), joint_vel={".*": 0.0}
        ),
        soft_joint_pos_limit_factor=0.9,
        joint_ordering=[scene_name(name) for name in robot.names],
        actuators={
            "joints": ImplicitActuatorCfg(
                joint_names_expr=[".*"],
                stiffness=_by_joint(robot, "kp"),
                damping=_by_joint(robot, "kd"),
                joint_effort_limit=_by_joint(robot, "effort"),
            )
        },
    )
    if not fixed_base:
        scene.ground = ground_cfg(ground)
        scene.contact_forces = ContactSensorCfg(prim_path="{ENV_REGEX_NS}/Robot/.*")
    return scene


def ground_spec(edits: Sequence[Edit] = ()) -> mujoco.MjSpec:
    """A floor with no edge, and whatever `edits` add to it."""
    spec = mujoco.MjSpec()
    add_floor(spec)
    for edit in edits:
        edit(spec)
    return spec


def ground_cfg(edits: Sequence[Edit] = ()) -> AssetBaseCfg:
    return AssetBaseCfg(prim_path="/World/ground", spawn=UsdFileCfg(usd_path=_usd(ground_spec(edits))))


def keep_geoms(spec: mujoco.MjSpec, names: Sequence[str]) -> None:
    """Remove every other geom, and the cost of placing and colliding it. Masses stay as they were."""
    model = spec.compile()
    for body in spec.bodies[1:]:
        if not body.explicitinertial:
            compiled = model.body(body.id)
            body.mass, body.inertia = compiled.mass[0], compiled.inertia
            body.ipos, body.iquat, body.explicitinertial = compiled.ipos, compiled.iquat, True
    for geom in spec.geoms:
        if geom.name not in names:
            spec.delete(geom)


def start_env(env_class: Any, cfg: Any) -> Any:
    """Start Isaac Lab, without its pages of start-up messages. That closes the environment before, if there is one."""
    close_env()
    wp.config.quiet = True
    with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"), ExitStack() as stack:
        logging.disable(logging.WARNING)
        try:
            stack.enter_context(launch_simulation(cfg))
            env = env_class(cfg)
        finally:
            logging.disable(logging.NOTSET)
        stack.callback(env.close)
        _running.push(stack.pop_all())
    return env


def close_env() -> None:
    _running.close()


@contextmanager
def open_env(env_class: Any, cfg: Any) -> Iterator[Any]:
    """An environment for the length of a block."""
    try:
        yield start_env(env_class, cfg)
    finally:
        close_env()


def _exclude_by_masks(spec: mujoco.MjSpec) -> None:
    """USD has no contype or conaffinity, so name the pairs of bodies that those keep apart."""
    named = {frozenset((pair.bodyname1, pair.bodyname2)) for pair in spec.excludes}
    solid = [body for body in spec.bodies if body.name and any(geom.contype for geom in body.geoms)]
    for one, other in combinations(solid, 2):
        meet = any(a.contype & b.conaffinity or b.contype & a.conaffinity for a in one.geoms for b in other.geoms)
        if not meet and frozenset((one.name, other.name)) not in named:
            spec.add_exclude(bodyname1=one.name, bodyname2=other.name)


def _by_joint(robot: Robot, key: str) -> dict[str, float]:
    return dict(zip(map(scene_name, robot.names), robot.column(key), strict=True))


def _usd(spec: mujoco.MjSpec, base: str | None = None) -> str:
    """The path of `spec` converted to USD, which is cached by content. `base` is the root of an articulation."""
    spec.modelname = "model"
    for element in (*spec.actuators, *spec.sites, *(geom for geom in spec.geoms if not geom.contype)):
        spec.delete(element)
    for mesh in spec.meshes:
        if not any(geom.meshname == mesh.name for geom in spec.geoms):
            spec.delete(mesh)
    if base:
        spec.body(base).pos = np.zeros(3)
    spec.meshdir = str(Path(spec.modelfiledir, spec.meshdir).resolve())
    vertices = spec.compile().mesh_vert.tobytes()
    xml = with_scene_names(spec.to_xml())
    key = xml.encode() + vertices + Path(__file__).read_bytes() + version("mujoco-usd-converter").encode()
    folder = CACHE / hashlib.sha256(key).hexdigest()[:24]
    if not folder.is_dir():
        CACHE.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=CACHE) as aside:
            Path(aside, "model.xml").write_text(xml)
            _convert(Path(aside, "model.xml"), Path(aside, "usd"))
            with suppress(OSError):  # another process got there first
                Path(aside, "usd").rename(folder)
    return str(folder / "model.usdc")


def _convert(mjcf: Path, folder: Path) -> None:
    """In another process: the converter's USD schemas cannot be registered once a stage has been opened."""
    command = [sys.executable, "-m", "mujoco_usd_converter", "--no-layer-structure", "--no-physics-scene"]
    result = subprocess.run([*command, mjcf, folder], capture_output=True, text=True)
    if result.returncode:
        raise UserError(f"The robot's model cannot be converted to USD:\n{result.stdout}{result.stderr}")
