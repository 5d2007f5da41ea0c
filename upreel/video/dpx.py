"""The fields of a DPX header (SMPTE ST 268) that FFmpeg neither reports nor writes."""

import re
import struct
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from upreel.frames import exact_rate
from upreel.plan.picture import LINEAR, UNSPECIFIED, Colorimetry, LogCurve

# Byte offsets.
_IMAGE_OFFSET, _FILE_SIZE, _GENERIC_SIZE, _INDUSTRY_SIZE = 4, 16, 24, 28
_TRANSFER, _COLORIMETRIC, _ELEMENT_OFFSET = 801, 802, 808
_FILM_RATE, _TIMECODE, _VIDEO_RATE = 1724, 1920, 1940
_GENERIC_BYTES, _HEADER_BYTES = 1664, 2048

_LOG_CURVES: dict[int, LogCurve] = {1: "printing density", 3: "logarithmic", 13: "printing density"}
_USER_DEFINED, _LINEAR, _BT709 = 0, 2, 6
_COLORIMETRICS = {1: _BT709, 5: 7, 6: 8}
"""For the H.273 primaries of HD, PAL and NTSC."""
_VIDEO_TRANSFERS = (1, 6, 14, 15)
_SLOWEST_RATE, _FASTEST_RATE = 1, 1000


class DpxHeader(NamedTuple):
    rate: Fraction | None = None
    timecode: str | None = None
    log: LogCurve | None = None
    linear: bool = False


def read_header(still: Path) -> DpxHeader:
    """A file that is not DPX has none of these fields."""
    with still.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    order = {b"SDPX": ">", b"XPDS": "<"}.get(header[:4])
    if order is None or len(header) < _GENERIC_BYTES:
        return DpxHeader()
    generic = DpxHeader(log=_LOG_CURVES.get(header[_TRANSFER]), linear=header[_TRANSFER] == _LINEAR)
    if min(len(header), *struct.unpack_from(f"{order}I", header, _IMAGE_OFFSET)) < _HEADER_BYTES:
        return generic
    rates = (struct.unpack_from(f"{order}f", header, at)[0] for at in (_FILM_RATE, _VIDEO_RATE))
    rate = next((exact_rate(rate) for rate in rates if _SLOWEST_RATE <= rate <= _FASTEST_RATE), None)
    [digits] = struct.unpack_from(f"{order}I", header, _TIMECODE)
    # The top bits of each byte are flags. A field that is not set has every bit set.
    timecode = (digits & 0x3F7F7F3F).to_bytes(4).hex(":")
    is_set = re.fullmatch(r"([01]\d|2[0-3])(:[0-5]\d){2}:\d\d", timecode)
    if digits & 0x40:
        timecode = ";".join(timecode.rsplit(":", 1))
    return generic._replace(rate=rate, timecode=timecode if is_set else None)


def with_header(still: bytes, rate: Fraction, timecode: str | None, colorimetry: Colorimetry) -> bytes:
    """A DPX from FFmpeg's encoder, with its true transfer, and the film and television headers added."""
    order = ">" if still[:4] == b"SDPX" else "<"
    [image_offset] = struct.unpack_from(f"{order}I", still, _IMAGE_OFFSET)
    pixels = still[image_offset:]
    # Text that is not set is all zeros, and numbers that are not set are all ones.
    film, television = bytes(48) + b"\xff" * 20 + bytes(188), b"\xff" * 52 + bytes(76)
    header = bytearray(still[:_GENERIC_BYTES] + film + television)
    header[_TRANSFER], header[_COLORIMETRIC] = _characteristics(colorimetry)
    sizes = {
        _IMAGE_OFFSET: _HEADER_BYTES,
        _ELEMENT_OFFSET: _HEADER_BYTES,
        _FILE_SIZE: _HEADER_BYTES + len(pixels),
        _GENERIC_SIZE: _GENERIC_BYTES,
        _INDUSTRY_SIZE: _HEADER_BYTES - _GENERIC_BYTES,
    }
    for at, size in sizes.items():
        struct.pack_into(f"{order}I", header, at, size)
    for at in (_FILM_RATE, _VIDEO_RATE):
        struct.pack_into(f"{order}f", header, at, rate)
    if timecode and re.fullmatch(r"(\d\d[:;]){3}[0-3]\d", timecode):
        digits = int(re.sub(r"\D", "", timecode), 16) | (0x40 if ";" in timecode else 0)
        struct.pack_into(f"{order}I", header, _TIMECODE, digits)
    return bytes(header) + pixels


def _characteristics(colorimetry: Colorimetry) -> tuple[int, int]:
    if colorimetry.log:
        return (1, 1) if colorimetry.log == "printing density" else (3, _USER_DEFINED)
    transfers = dict.fromkeys(_VIDEO_TRANSFERS, _BT709) | {LINEAR: _LINEAR, UNSPECIFIED: _USER_DEFINED}
    return transfers.get(colorimetry.transfer, _USER_DEFINED), _COLORIMETRICS.get(
        colorimetry.primaries, _USER_DEFINED
    )
