"""Physics and rewards: Isaac Lab tasks, the CPU solver and the plants that policies are scored on."""
