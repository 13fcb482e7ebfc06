"""mjlab's own flat Go1 task and rsl_rl, with our Go2 in place of the Go1 and the physics cut down for a CPU."""

from dataclasses import asdict
from typing import Any

import mujoco
from mjlab.actuator import BuiltinPositionActuatorCfg
from mjlab.entity import EntityArticulationInfoCfg, EntityCfg
from mjlab.envs import ManagerBasedRlEnv
from mjlab.rl import MjlabOnPolicyRunner, RslRlVecEnvWrapper
from mjlab.tasks.velocity.config.go1.env_cfgs import unitree_go1_flat_env_cfg
from mjlab.tasks.velocity.config.go1.rl_cfg import unitree_go1_ppo_runner_cfg

from benchmarks.peers.snapshot import learn, read_job


def as_go1(job: dict[str, Any]) -> mujoco.MjSpec:
    """Our model with only its feet to collide, under the names and with the sensors that the task looks for."""
    spec, robot = mujoco.MjSpec.from_string(job["mjcf"]), job["robot"]
    feet = [foot["geoms"][0] for foot in robot["feet"]]
    for element in (*spec.actuators, *(geom for geom in spec.geoms if geom.name not in feet)):
        spec.delete(element)
    for name in feet:
        spec.geom(name).name, spec.site(name).name = f"{name}_collision", name.removesuffix("_foot")
    for geom in spec.geoms:
        geom.group = 3  # rays that measure the ground see group 0
    spec.body(robot["base"]).name = "trunk"
    kinds, objects = mujoco.mjtSensor, mujoco.mjtObj
    for name, kind in (("imu_ang_vel", kinds.mjSENS_GYRO), ("imu_lin_vel", kinds.mjSENS_VELOCIMETER)):
        spec.add_sensor(name=name, type=kind, objtype=objects.mjOBJ_SITE, objname="imu")
    return spec


def main() -> None:
    job = read_job()
    settings, joints = job["settings"], job["robot"]["joints"]
    motors = tuple(
        BuiltinPositionActuatorCfg(target_names_expr=(name,), stiffness=kp, damping=kd, effort_limit=joint["effort"])
        for (name, joint), kp, kd in zip(joints.items(), *job["gains"], strict=True)
    )
    home = {name: joint["home"] for name, joint in joints.items()}
    cfg = unitree_go1_flat_env_cfg()
    cfg.scene.entities["robot"] = EntityCfg(
        spec_fn=lambda: as_go1(job),
        init_state=EntityCfg.InitialStateCfg(pos=(0, 0, job["robot"]["height"]), joint_pos=home),
        articulation=EntityArticulationInfoCfg(actuators=motors, soft_joint_pos_limit_factor=0.9),
    )
    cfg.seed, cfg.scene.num_envs = settings["seed"], settings["ppo"]["envs"]
    cfg.actions["joint_pos"].scale = settings["control"]["action_scale"]
    del cfg.observations["actor"].terms["base_lin_vel"]  # a real Go2 does not give it to a policy
    del cfg.events["foot_friction_spin"], cfg.events["foot_friction_roll"], cfg.rewards["angular_momentum"]
    cfg.curriculum, cfg.metrics = {}, {}
    cfg.commands["twist"].ranges.ang_vel_z = (-1.0, 1.0)  # the protocol turns faster than its first stage
    cfg.commands["twist"].ranges.lin_vel_y = tuple(settings["commands"]["vy"])
    cfg.sim.nconmax, cfg.sim.njmax, cfg.sim.contact_sensor_maxmatch = 8, 48, 8
    cfg.sim.mujoco.cone, cfg.sim.mujoco.impratio = "pyramidal", 1
    cfg.sim.mujoco.timestep, cfg.decimation = job["robot"]["period"] / 3, 3

    agent, device = unitree_go1_ppo_runner_cfg(), "cuda:0" if settings["gpus"] else "cpu"
    agent.actor.hidden_dims = agent.critic.hidden_dims = (128, 128, 128)
    if not job["usual"]:
        ppo, algorithm = settings["ppo"], agent.algorithm
        agent.num_steps_per_env, agent.actor.distribution_cfg["init_std"] = ppo["rollout"], ppo["std"]
        algorithm.gamma, algorithm.lam, algorithm.entropy_coef = ppo["gamma"], ppo["lam"], ppo["entropy"]
        algorithm.num_learning_epochs, algorithm.desired_kl = ppo["epochs"], ppo["kl"]
        algorithm.learning_rate = ppo["lr"]
    env = RslRlVecEnvWrapper(ManagerBasedRlEnv(cfg, device), settings["control"]["action_clip"])
    assert list(env.unwrapped.action_manager.get_term("joint_pos").target_names) == list(joints)
    learn(MjlabOnPolicyRunner(env, asdict(agent), device=device))


if __name__ == "__main__":
    main()
