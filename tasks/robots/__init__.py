"""Robots as models: the MJCF made ready, shoes, and the simulated plants that policies are scored on."""
