"""NUT, the container for encoded video on its way to the output. It holds any codec and exact times."""

from fractions import Fraction

from av.container import OutputContainer

from upreel.video.source import Packet

FORMAT = "nut"
LEAD = 120
"""Added to every timestamp, since NUT holds none below zero and decoding starts before showing."""


def nominal_rate(rate: Fraction) -> Fraction:
    """The rate that a segment claims. Encoders weigh quality by it, and refuse extremes."""
    return min(max(rate, Fraction(1)), Fraction(240))


class Writer:
    """NUT stores no decoding times but wants them to rise, so packets are simply counted."""

    def __init__(self, container: OutputContainer) -> None:
        self._container = container
        self.count = 0

    def write(self, packet: Packet, pts: int) -> None:
        stream = self._container.streams[0]
        packet.stream, packet.pts, packet.dts, packet.duration = stream, pts + LEAD, self.count, 0
        self._container.mux(packet)
        self.count += 1
