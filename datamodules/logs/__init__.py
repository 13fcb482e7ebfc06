"""Joint logs as people record them."""
