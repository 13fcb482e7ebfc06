"""Explicit-implicit locomotion."""
