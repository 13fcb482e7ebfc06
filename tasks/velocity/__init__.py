"""The velocity task: a legged robot follows velocity commands."""
