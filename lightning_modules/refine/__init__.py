"""Training the RS policy."""
