"""The adapt command."""
