"""The link to a Go2 over DDS."""
