"""The guard and the simulated Go2 with no network between them, on the simulation's clock."""

from sinew.datamodules.go2.guard import Guard, Order, Status
from sinew.datamodules.go2.simulated import SimulatedGo2


class Lockstep:
    """An exchange for `Go2` that gives the same result however busy the machine is."""

    def __init__(self, guard: Guard, simulated: SimulatedGo2) -> None:
        self.guard, self.simulated = guard, simulated
        self.tick()

    def tick(self) -> None:
        guard, simulated = self.guard, self.simulated
        if (message := guard.command(simulated.time)) is not None:
            simulated.command(message)
        simulated.step()
        guard.observe(simulated.state(), simulated.time)

    def __call__(self, order: Order) -> Status:
        self.guard.accept(order, self.simulated.time)
        while self.simulated.time < self.guard.due - self.simulated.dt / 2:
            self.tick()
        return self.guard.status()
