"""One participant in a DDS domain, confined to one network interface."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from xml.sax.saxutils import quoteattr

from cyclonedds.core import DDSException, Listener, Policy, Qos
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from sinew.conf.errors import UserError

TYPE_CONSISTENCY = 24  # the id of the policy that differing types offend
LOOPBACK = "lo"
LOCAL_DISCOVERY = '<ParticipantIndex>auto</ParticipantIndex><Peers><Peer Address="127.0.0.1"/></Peers>'


def configuration(interface: str) -> str:
    """With no interface named, Cyclone would pick one itself. On loopback nothing is multicast."""
    local = interface == LOOPBACK
    return f"""<CycloneDDS><Domain Id="any">
        <General>
            <Interfaces><NetworkInterface name={quoteattr(interface)}/></Interfaces>
            <AllowMulticast>{"false" if local else "default"}</AllowMulticast>
        </General>
        <Discovery>{LOCAL_DISCOVERY if local else ""}</Discovery>
    </Domain></CycloneDDS>"""


def ros_topic(name: str) -> str:
    """ROS 2 puts its topic /a/b on DDS as rt/a/b."""
    return name if name.startswith("rt/") else f"rt/{name.lstrip('/')}"


class Bus:
    """Unitree declares its bytes as octet, and a Python program on Cyclone 11 as uint8. The two never match.

    The robot's older Cyclone does not know uint8, so that spelling is announced only once a peer has failed to match.
    """

    def __init__(self, interface: str, domain: int) -> None:
        try:
            self.domain = Domain(domain, configuration(interface))
            self.participant = DomainParticipant(domain)
        except DDSException as error:
            raise UserError(f"Cannot open DDS domain {domain} on {interface}. Is the interface up? {error}") from None
        self.ports: list[Port] = []
        self.spellings = 1
        self.mismatched = False

    def reader(self, name: str, kinds: Sequence[Any], depth: int = 1) -> "Port":
        """Keeps the newest `depth` samples that anyone else wrote."""
        qos = Qos(Policy.IgnoreLocal.Participant, Policy.History.KeepLast(depth))
        listener = Listener(on_requested_incompatible_qos=self._incompatible)
        return self._add(name, kinds, partial(DataReader, qos=qos, listener=listener))

    def writer(self, name: str, kinds: Sequence[Any]) -> "Port":
        return self._add(
            name, kinds, partial(DataWriter, listener=Listener(on_offered_incompatible_qos=self._incompatible))
        )

    def refresh(self) -> None:
        """Add the other spelling if it has been called for. Cyclone's own thread, which finds that out, must not."""
        if self.mismatched and self.spellings == 1:
            self.spellings = 2
            for port in self.ports:
                port.open()

    def _incompatible(self, _: Any, status: Any) -> None:
        self.mismatched |= status.last_policy_id == TYPE_CONSISTENCY

    def _add(self, name: str, kinds: Sequence[Any], end: Callable[..., Any]) -> "Port":
        self.ports.append(Port(self, name, kinds, end))
        return self.ports[-1]


class Port:
    """The readers or the writers of one topic, one for each spelling in use."""

    def __init__(self, bus: Bus, name: str, kinds: Sequence[Any], end: Callable[..., Any]) -> None:
        self.bus, self.name, self.kinds, self.end = bus, name, kinds, end
        self.ends: list[Any] = []
        self.open()

    def open(self) -> None:
        participant = self.bus.participant
        try:
            for kind in self.kinds[len(self.ends) : self.bus.spellings]:
                self.ends.append(self.end(participant, Topic(participant, self.name, kind)))
        except DDSException as error:
            raise UserError(f"Cannot use the DDS topic '{self.name}': {error}") from None

    def take(self, most: int = 1) -> list[Any]:
        """The samples that arrived since the last call, oldest first."""
        self.bus.refresh()
        # A peer that writes both spellings says everything twice.
        batches = [[sample for sample in end.take(most) if sample.sample_info.valid_data] for end in self.ends]
        return max(batches, key=len)

    def write(self, sample: Any) -> None:
        """`sample` is of the first spelling."""
        self.bus.refresh()
        for kind, end in zip(self.kinds, self.ends, strict=False):
            end.write(sample if isinstance(sample, kind) else kind(**vars(sample)))
