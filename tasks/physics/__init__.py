"""The bridge between Isaac Lab and MuJoCo's two engines."""
