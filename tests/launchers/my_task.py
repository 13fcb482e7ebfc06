"""A task as a user would register it, from Isaac Lab's stock terms and stock solver: a hanging Go2 holds its pose."""

import gymnasium
from isaaclab import managers
from isaaclab.envs import ManagerBasedRLEnvCfg, mdp
from isaaclab.sim import SimulationCfg
from isaaclab.utils.configclass import configclass
from isaaclab_newton.physics import MJWarpSolverCfg, NewtonCfg

from sinew.conf.robot import load_robot
from sinew.tasks.physics.scene import scene_cfg


@configclass
class Actions:
    joints = mdp.JointPositionActionCfg(asset_name="robot", joint_names=[".*"], scale=0.5, offset=0.0)


@configclass
class Observations:
    @configclass
    class Policy(managers.ObservationGroupCfg):
        angles = managers.ObservationTermCfg(func=mdp.joint_pos_rel)

    policy = Policy()


@configclass
class Rewards:
    reach = managers.RewardTermCfg(func=lambda env: (mdp.joint_pos_rel(env) - 0.3).square().sum(1), weight=-1.0)


@configclass
class Terminations:
    time_out = managers.TerminationTermCfg(func=mdp.time_out, time_out=True)


@configclass
class ReachCfg(ManagerBasedRLEnvCfg):
    sim = SimulationCfg(dt=0.01, physics=NewtonCfg(solver_cfg=MJWarpSolverCfg(integrator="implicitfast")))
    scene = scene_cfg(load_robot("go2"), 1, fixed_base=True)
    decimation, episode_length_s = 4, 2.0
    actions, observations, rewards, terminations = Actions(), Observations(), Rewards(), Terminations()


gymnasium.register("Reach-v0", "isaaclab.envs:ManagerBasedRLEnv", kwargs={"env_cfg_entry_point": "my_task:ReachCfg"})
