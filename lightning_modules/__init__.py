"""Learning: PPO once, and the trainers built on it."""
