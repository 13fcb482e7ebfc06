"""The terms that Sinew's Isaac Lab tasks are made of."""
