"""The velocity-tracking task."""
