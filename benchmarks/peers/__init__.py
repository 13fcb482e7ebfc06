"""Other ways to train a Go2. Each is run as `python -m benchmarks.peers.NAME FOLDER`, and reads FOLDER/job.json."""
