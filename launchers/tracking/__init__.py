"""MLflow: a Lightning logger, and the process that talks to the tracking store."""
