"""Commands that talk to a Go2, or stand in for one."""
