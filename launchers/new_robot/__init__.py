"""From an MJCF or URDF to a robot YAML."""
