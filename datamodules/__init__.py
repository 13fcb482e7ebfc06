"""Experience: rollouts from a task or a robot, and joint logs."""
