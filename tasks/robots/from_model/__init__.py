"""Reads somebody's MJCF or URDF, and works out the robot that it describes."""
