"""Settings: the schema of each command, robots, presets and shipped models."""
