"""Courses, trials and protocols. Everything is scored from a policy's exported files."""
