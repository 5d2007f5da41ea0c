"""The plan for each picture between the decoder and the encoder: its geometry, colour and encoding."""

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from pydantic import Field

from upreel.frames import FrameFormat, Size
from upreel.options import Value

PQ, HLG = 16, 18


class Orientation(NamedTuple):
    """The operations that make a picture upright, applied in this order."""

    transpose: bool = False
    mirror: bool = False
    flip: bool = False


class Edges(NamedTuple):
    left: int = 0
    top: int = 0
    right: int = 0
    bottom: int = 0


class Geometry(Value):
    """How the stored picture is rotated, cropped, resized and padded to make the output."""

    stored: Size
    pixel_aspect: Fraction
    """The width of a stored pixel, if its height is 1."""
    placements: tuple[tuple[Size, Size], ...] = ()
    """Each other size that the source has, and the size it is given within `stored`."""
    orientation: Orientation = Field(Orientation(), alias="turn")
    crop: Edges = Edges()
    """Cut from the upright picture."""
    picture: Size
    output: Size
    """The picture and any bars around it."""

    @property
    def upright(self) -> Size:
        return Size(*reversed(self.stored)) if self.orientation.transpose else self.stored

    @property
    def upright_pixel_aspect(self) -> Fraction:
        return 1 / self.pixel_aspect if self.orientation.transpose else self.pixel_aspect

    @property
    def cropped(self) -> Size:
        (width, height), crop = self.upright, self.crop
        return Size(width - crop.left - crop.right, height - crop.top - crop.bottom)


class Colorimetry(Value):
    """What RGB values mean. Primaries and transfer are the code points of ITU-T H.273."""

    primaries: int
    transfer: int
    mastering_display: tuple[float, ...] | None = None
    """x and y of red, green, blue and white, then the least and most luminance in cd/m²."""
    content_light: tuple[int, int] | None = None
    """MaxCLL and MaxFALL."""

    @property
    def hdr(self) -> bool:
        return self.transfer in (PQ, HLG)


class Encoding(Value):
    encoder: str
    codec: str
    pixel_format: str
    options: dict[str, str]


class Pictures(Value):
    """The formats that a picture passes through, from the decoder to the encoder."""

    geometry: Geometry
    stored_format: FrameFormat
    """The format that source frames are converted to before deinterlacing."""
    input_format: FrameFormat
    format: FrameFormat
    source_colorimetry: Colorimetry = Field(alias="source_light")
    colorimetry: Colorimetry = Field(alias="light")
    encoding: Encoding

    @property
    def tone_mapped(self) -> bool:
        return self.source_colorimetry.hdr and not self.colorimetry.hdr

    @property
    def output_format(self) -> FrameFormat:
        return replace(self.format, size=self.geometry.output)
