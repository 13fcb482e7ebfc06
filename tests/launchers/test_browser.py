"""Runs as a user meets them: sent to a real MLflow server on loopback, through an outage, and opened in Chromium."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from mlflow import MlflowClient
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from sinew.launchers.reports.page import write_report
from sinew.launchers.tracking import client
from sinew.launchers.tracking.client import MlflowRun
from sinew.launchers.tracking.process import SEND_EVERY

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
SCORES = {"steps": 300, "error/planar": 0.0312, "falls": 0}


@contextmanager
def serving(port):
    """`sinew ui`, which is a tracking server too. Gives the address that it prints."""
    environment = {key: value for key, value in os.environ.items() if key != "MLFLOW_TRACKING_URI"}
    command = [sys.executable, "-m", "sinew.launchers.cli", "ui", f"port={port}"]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=environment) as server:
        try:
            address = server.stdout.readline().split()[-1]
            for _ in range(600):
                with suppress(OSError):
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health").close()
                    break
                time.sleep(0.2)
            yield address
        finally:
            for process in (*server.children(recursive=True), server):
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def start(name):
    """A run that has trained for three iterations, ten seconds apart, and has sent two."""
    folder = Path(name).resolve()
    (folder / "policy").mkdir(parents=True)
    (folder / "policy/policy.onnx").write_text("weights")
    (folder / "report").mkdir()
    Image.new("RGB", (40, 30)).save(folder / "report/tracking.png")
    rows = (f"{100 * row},{10 * row},{1 / row},0" for row in (1, 2, 3))
    (folder / "metrics.csv").write_text("\n".join(["steps,seconds,train/velocity_error,blowups", *rows]))
    write_report(folder, "A policy for <b>rex</b>", "Simulated.", SCORES)
    run = MlflowRun(folder, {"command": "train-loco", "robot": "robots/rex.yaml"}, has_curves=True)
    run.send_curves(200)
    return run


def test_a_run_that_ends_in_an_outage_reaches_the_server_and_the_browser_whole(monkeypatch, capsys):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setattr(client, "SERVER_PATIENCE", 120)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"http://127.0.0.1:{port}")
    with serving(port):
        first = start("first")
        assert first.run_id
    first.finish(SCORES)
    assert "MLflow failed" in capsys.readouterr().err
    assert json.loads(Path("first/summary.json").read_text())["error/planar"] == 0.0312

    with serving(port) as address, sync_playwright() as playwright:
        second, store = start("second"), MlflowClient(uri)
        assert second.run_id and store.get_run(first.run_id).info.status == "FINISHED"
        curve = store.get_metric_history(first.run_id, "train/velocity_error")
        assert [round((point.timestamp - curve[0].timestamp) / 1000) for point in curve] == [0, 10, 20]
        archive = store.download_artifacts(first.run_id, "policy.zip", ".")
        assert zipfile.ZipFile(archive).read("policy/policy.onnx") == b"weights"

        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        page.route(re.compile(r"https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        page.clock.install()
        expect.set_options(timeout=45_000)
        page.goto(f"{uri}/{second.page.replace('?', '/model-metrics?')}")
        expect(page.get_by_role("heading", level=4).first).to_have_text("curve - error of velocity in m per s")
        points = page.locator(".scatterlayer").first.locator(".point")
        expect(points).to_have_count(2)
        time.sleep(SEND_EVERY)
        second.send_curves(300)
        while store.get_run(second.run_id).data.metrics["steps"] < 300:
            time.sleep(0.1)
        page.clock.fast_forward("01:00")  # to the page's next refresh
        expect(points).to_have_count(3)
        second.finish(SCORES)
        link = re.search(r"In MLflow: (\S+)", capsys.readouterr().out)[1]

        page.goto(address)
        expect(page.get_by_role("link", name="train-loco · 0.031 m/s · first")).to_be_visible()
        expect(page.get_by_text("rex (robot)").first).to_be_visible()
        page.goto(link)
        page.reload()
        expect(page.get_by_text("planar error: 0.0312 m/s")).to_be_visible()
        page.goto(link.replace("?", "/artifacts/report/index.html?"))
        report = page.frame_locator("iframe")
        expect(report.get_by_role("heading", name="A policy for <b>rex</b>")).to_be_visible()
        expect(report.get_by_alt_text("Tracking")).to_have_js_property("naturalWidth", 40)
