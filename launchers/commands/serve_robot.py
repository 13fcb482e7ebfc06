"""`sinew serve-robot`: a simulated Go2 behind the real one's topics, in real time."""

import time
from contextlib import suppress

from sinew.conf.connection import ServeRobot
from sinew.conf.robot import load_robot
from sinew.launchers.folder import conclude, new_folder, write_summary
from sinew.tasks.hardware.session import require_dds
from sinew.tasks.robots.shoes import shoe_edit


def serve_robot(settings: ServeRobot) -> None:
    require_dds()
    from sinew.tasks.hardware.go2.server import Server
    from sinew.tasks.hardware.go2.simulated import SimulatedGo2

    robot = load_robot("go2")
    go2 = SimulatedGo2(robot, [shoe_edit(settings.shoe, robot)] if settings.shoe else [], hanging=settings.hang)
    server = Server(go2, settings)
    folder = new_folder(settings.out, "serve-robot")
    link = ["source=go2", f"interface={settings.interface}", f"domain={settings.domain}"]

    started = time.monotonic()
    with suppress(KeyboardInterrupt):
        print(f"A simulated Go2 is up until Ctrl-C. Reach it with: {' '.join(link)}", flush=True)
        server.run()

    seconds = time.monotonic() - started
    metrics = {
        "steps": server.steps,
        "seconds": seconds,
        "steps_per_second": server.steps / seconds,
        "commands": go2.commands,
        "commands/rejected": go2.rejected,
        "carried": go2.carried,
        "reach/x": go2.reach[0],
        "reach/y": go2.reach[1],
    }
    write_summary(folder, metrics)
    conclude(metrics, folder, *(["collect", "robot=go2"] if settings.hang else ["play"]), *link)
