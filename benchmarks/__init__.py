"""Measurements of speed and memory. docs/speed.md gives their methods."""
