"""The collect and train-rs commands."""
