"""The replay task: an episode is one window of a joint log."""
