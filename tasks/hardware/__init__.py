"""The link to a real robot: its guard, its odometry, and a codec for each robot."""
