"""The guard and the simulated Go2 with no network between them, on the simulation's clock."""

from sinew.tasks.hardware.go2.messages import LOW_STATES
from sinew.tasks.hardware.go2.simulated import SimulatedGo2
from sinew.tasks.hardware.guard import Guard, Order, Status


class Lockstep:
    """An exchange for `LinkedRobot` that gives the same result however busy the machine is."""

    def __init__(self, guard: Guard, simulated: SimulatedGo2) -> None:
        self.guard, self.simulated = guard, simulated
        self.tick()

    def tick(self) -> None:
        guard, simulated = self.guard, self.simulated
        if (message := guard.command(simulated.time)) is not None:
            simulated.command(message.message)
        simulated.step()
        guard.observe(LOW_STATES[0](simulated.state()), simulated.time)

    def __call__(self, order: Order) -> Status:
        self.guard.accept(order, self.simulated.time)
        while self.simulated.time < self.guard.due - self.simulated.dt / 2:
            self.tick()
        return self.guard.status()
