"""The refined simulation, and the replay task that trains it."""
