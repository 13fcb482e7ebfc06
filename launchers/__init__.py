"""Commands: parse, build a run, start it here or on Ray, report."""
