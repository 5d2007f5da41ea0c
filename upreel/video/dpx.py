"""The fields of a DPX header (SMPTE ST 268) that FFmpeg neither reports nor writes."""

import re
import struct
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from upreel.frames import allows_drop_frame, exact_rate
from upreel.plan.picture import LINEAR, UNSPECIFIED, Colorimetry, LogCurve, Orientation, video_levels

# Byte offsets.
_IMAGE_OFFSET, _FILE_SIZE, _GENERIC_SIZE, _INDUSTRY_SIZE = 4, 16, 24, 28
_ORIENTATION, _LEVELS, _TRANSFER, _COLORIMETRIC, _BIT_DEPTH, _ELEMENT_OFFSET = 768, 784, 801, 802, 803, 808
_FILM_RATE, _TIMECODE, _VIDEO_RATE = 1724, 1920, 1940
_GENERIC_BYTES, _HEADER_BYTES = 1664, 2048

_BYTE_ORDERS = {b"SDPX": ">", b"XPDS": "<"}
_NOT_SET = 0xFFFFFFFF
_LOG_CURVES: dict[int, LogCurve] = {1: "printing density", 3: "logarithmic", 13: "printing density"}
_USER_DEFINED, _LINEAR, _BT709 = 0, 2, 6
_TRANSFERS = dict.fromkeys((1, 6, 14, 15), _BT709) | {LINEAR: _LINEAR}
"""For the H.273 transfers of video, and linear."""
_COLORIMETRICS = {1: _BT709, 5: 7, 6: 8}
"""For the H.273 primaries of HD, PAL and NTSC."""
_SLOWEST_RATE, _FASTEST_RATE = 1, 1000
_DROP_FRAME_FLAG = 0x40


class DpxHeader(NamedTuple):
    orientation: Orientation = Orientation()
    codes: tuple[int, int] | None = None
    """Those of its transfer and its colorimetric."""
    has_video_levels: bool = False
    rate: Fraction | None = None
    timecode: str | None = None

    def correct(self, decoded: Colorimetry) -> Colorimetry:
        """The decoder's colorimetry, with what the header says of it."""
        transfer = self.codes[0] if self.codes else _USER_DEFINED
        if log := _LOG_CURVES.get(transfer):
            return Colorimetry(primaries=UNSPECIFIED, transfer=UNSPECIFIED, log=log, dpx_codes=self.codes)
        stated = decoded.replace(dpx_codes=self.codes, has_video_levels=self.has_video_levels)
        return stated.replace(transfer=LINEAR) if transfer == _LINEAR else stated


def read_header(still: Path, assumed_rate: Fraction = Fraction(25)) -> DpxHeader:
    """A file that is not DPX has none of these fields. `assumed_rate` is for a timecode with no rate."""
    with still.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    order = _BYTE_ORDERS.get(header[:4])
    if order is None or len(header) < _GENERIC_BYTES:
        return DpxHeader()
    [code] = struct.unpack_from(f"{order}H", header, _ORIENTATION)
    orientation = Orientation(bool(code & 4), bool(code & 1), bool(code & 2)) if code < 8 else Orientation()
    has_video_levels = struct.unpack_from(f"{order}I4xI", header, _LEVELS) == video_levels(header[_BIT_DEPTH])
    generic = DpxHeader(orientation, (header[_TRANSFER], header[_COLORIMETRIC]), has_video_levels)
    if min(len(header), *struct.unpack_from(f"{order}I", header, _IMAGE_OFFSET)) < _HEADER_BYTES:
        return generic
    rates = (struct.unpack_from(f"{order}f", header, at)[0] for at in (_FILM_RATE, _VIDEO_RATE))
    rate = next((exact_rate(rate) for rate in rates if _SLOWEST_RATE <= rate <= _FASTEST_RATE), None)
    [word] = struct.unpack_from(f"{order}I", header, _TIMECODE)
    return generic._replace(rate=rate, timecode=_unpack_timecode(word, rate or assumed_rate))


def with_header(still: bytes, rate: Fraction, timecode: str | None, colorimetry: Colorimetry) -> bytes:
    """A DPX from FFmpeg's encoder, with its true labels, and the film and television headers added."""
    order = _BYTE_ORDERS[still[:4]]
    [image_offset] = struct.unpack_from(f"{order}I", still, _IMAGE_OFFSET)
    pixels = still[image_offset:]
    # Text that is not set is all zeros, and numbers that are not set are all ones.
    film, television = bytes(48) + b"\xff" * 20 + bytes(188), b"\xff" * 52 + bytes(76)
    header = bytearray(still[:_GENERIC_BYTES] + film + television)
    header[_TRANSFER], header[_COLORIMETRIC] = _codes(colorimetry)
    black, white = _levels(colorimetry, header[_BIT_DEPTH])
    struct.pack_into(f"{order}4I", header, _LEVELS, black, _NOT_SET, white, _NOT_SET)
    numbers = {
        _IMAGE_OFFSET: _HEADER_BYTES,
        _ELEMENT_OFFSET: _HEADER_BYTES,
        _FILE_SIZE: _HEADER_BYTES + len(pixels),
        _GENERIC_SIZE: _GENERIC_BYTES,
        _INDUSTRY_SIZE: _HEADER_BYTES - _GENERIC_BYTES,
        _TIMECODE: _pack_timecode(timecode, rate),
    }
    for at, number in numbers.items():
        struct.pack_into(f"{order}I", header, at, number)
    for at in (_FILM_RATE, _VIDEO_RATE):
        struct.pack_into(f"{order}f", header, at, rate)
    return bytes(header) + pixels


def _codes(colorimetry: Colorimetry) -> tuple[int, int]:
    if colorimetry.dpx_codes:
        return colorimetry.dpx_codes
    if colorimetry.log:
        return (1, 1) if colorimetry.log == "printing density" else (3, _USER_DEFINED)
    transfer = _TRANSFERS.get(colorimetry.transfer, _USER_DEFINED)
    return transfer, _COLORIMETRICS.get(colorimetry.primaries, _USER_DEFINED)


def _levels(colorimetry: Colorimetry, bit_depth: int) -> tuple[int, int]:
    if colorimetry.log:
        return _NOT_SET, _NOT_SET
    return video_levels(bit_depth) if colorimetry.has_video_levels else (0, 2**bit_depth - 1)


def _second_frame_flag(rate: Fraction) -> int:
    """Above 30 frames a second, SMPTE ST 12-1 counts pairs of frames, and flags the second of each."""
    return 0 if rate <= 30 else 1 << 31 if rate == 50 else 1 << 15


def _pack_timecode(timecode: str | None, rate: Fraction) -> int:
    if not timecode or rate > 60:
        return _NOT_SET
    *clock, frames = re.split("[:;]", timecode)
    number, is_second = divmod(int(frames), 2 if _second_frame_flag(rate) else 1)
    flags = _DROP_FRAME_FLAG * (";" in timecode) | _second_frame_flag(rate) * is_second
    return int(f"{''.join(clock)}{number:02}", 16) | flags


def _unpack_timecode(word: int, rate: Fraction) -> str | None:
    """The digits are binary-coded decimal, and the top bits of each byte are flags."""
    clock, _, digits = (word & 0x3F7F7F3F).to_bytes(4).hex(":").rpartition(":")
    if not (re.fullmatch(r"([01]\d|2[0-3])(:[0-5]\d){2}", clock) and digits.isdigit()):
        return None
    frames, flagged = int(digits), bool(word & _DROP_FRAME_FLAG)
    # Some programs count single frames at any rate, and so from frame 40 on they set the drop-frame flag.
    if rate > 40 and flagged and not allows_drop_frame(rate) and frames + 40 < rate:
        return f"{clock}:{frames + 40}"
    if _second_frame_flag(rate) and 2 * frames < rate:
        frames = 2 * frames + bool(word & _second_frame_flag(rate))
    return f"{clock}{';' if flagged else ':'}{frames:02}"
