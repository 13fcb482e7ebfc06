"""`sinew ui`: MLflow's UI, on this machine alone."""

import os
import socket
import sys

from sinew.conf.errors import UserError
from sinew.conf.runs import tracking_uri
from sinew.conf.tools import Ui


def ui(settings: Ui) -> None:
    uri = tracking_uri()
    if uri.startswith("http"):
        print(f"MLFLOW_TRACKING_URI names a server, which has its own UI: {uri}")
        return
    try:
        socket.create_server((Ui.HOST, settings.port)).close()
    except OSError as error:
        raise UserError(
            f"Cannot listen on port {settings.port}: {os.strerror(error.errno or 0)}. Try another port=."
        ) from None

    from sinew.launchers.tracking.store import RUNS_VIEW, open_store  # a taken port should not wait for MLflow

    _, experiment = open_store(uri)
    page = f"http://{Ui.HOST}:{settings.port}/#/experiments/{experiment}/runs{RUNS_VIEW}"
    print(f"MLflow is starting on {page}\nCtrl-C stops it.", flush=True)
    options = ["--backend-store-uri", uri, "--host", Ui.HOST, "--port", str(settings.port), "--workers", "1"]
    environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **os.environ}
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", "--no-serve-artifacts", *options], environment)
