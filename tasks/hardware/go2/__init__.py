"""The Go2's codec, and a simulated Go2 that speaks its protocol."""
