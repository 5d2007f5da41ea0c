"""Subtitles that are pictures, after a crop or bars.

Players stretch their canvas over the video. So it is cropped and padded as the video was, and whatever would
fall outside is moved in.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

import av
import numpy as np

from upreel.frames import Size
from upreel.plan.picture import Geometry
from upreel.video.read.container import Packet, codec_of, extradata_of, open_container, read_packets, url

_DVD_AREA_OFFSET = 11
"""In the first control sequence, as FFmpeg's encoder writes it."""
_PGS_OBJECT, _PGS_COMPOSITION, _PGS_WINDOWS = 0x15, 0x16, 0x17


def reframe(source: Path, geometry: Geometry, destination: Path) -> None:
    """Both files are Matroska with one track: of PGS, or of DVD subtitles that FFmpeg has encoded."""
    with open_container(url(source)) as container, av.open(url(destination), "w", "matroska") as output:
        found, sizes = container.streams[0], dict[int, tuple[int, int]]()
        stream = output.add_stream_from_template(found, opaque=True)
        stream.metadata.update(found.metadata)
        header, is_pgs = extradata_of(found), codec_of(found) == "hdmv_pgs_subtitle"
        stated = re.search(rb"size: (\d+)x(\d+)", header)
        canvas = _Canvas(Size(*map(int, stated.groups())) if stated else geometry.stored, geometry)
        if stated and stream.codec_context:
            stream.codec_context.extradata = header.replace(stated[0], f"size: {canvas.size}".encode())
        output.start_encoding()
        for packet in read_packets(container):
            data = bytearray(packet)
            if is_pgs:
                _move_pgs(data, geometry, sizes)
            else:
                _move_dvd(data, canvas)
            moved: Packet = av.Packet(len(data))
            moved.update(bytes(data))
            moved.pts, moved.dts, moved.duration = packet.pts, packet.pts, packet.duration
            moved.stream, moved.time_base = stream, packet.time_base
            output.mux(moved)


class _Canvas:
    def __init__(self, old: Size, geometry: Geometry) -> None:
        scale = np.divide(old, geometry.upright)
        picture = scale * geometry.cropped
        whole = picture * geometry.output / geometry.picture
        self.size = Size(*whole.round().astype(int).tolist())
        self._shift = ((whole - picture) / 2 - scale * geometry.crop[:2]).round()

    def shift_for(self, boxes: Sequence[Sequence[int]]) -> list[int]:
        """How far to move these together. Each is a left, a top, a width and a height."""
        corners, sizes = np.hsplit(np.array(boxes), 2)
        furthest = np.subtract(self.size, (corners + sizes).max(axis=0))
        return [int(each) for each in np.maximum(np.minimum(self._shift, furthest), -corners.min(axis=0))]


def _move_dvd(data: bytearray, canvas: _Canvas) -> None:
    at = int.from_bytes(data[2:4]) + _DVD_AREA_OFFSET
    area = int.from_bytes(data[at : at + 6])
    left, right, top, bottom = (area >> bits & 0xFFF for bits in (36, 24, 12, 0))
    across, down = canvas.shift_for([(left, top, right + 1 - left, bottom + 1 - top)])
    data[at : at + 6] = (area + across * 0x001001000000 + down * 0x001001).to_bytes(6)


def _move_pgs(data: bytearray, geometry: Geometry, sizes: dict[int, tuple[int, int]]) -> None:
    """`sizes` keeps each object's, since a later packet may show it again."""
    segments = list(_segments(data))
    for kind, body in segments:
        if kind == _PGS_OBJECT and len(body) > 10 and body[3] & 0x80:
            sizes[int.from_bytes(body[:2])] = struct.unpack_from(">HH", body, 7)
    for body in (body for kind, body in segments if kind == _PGS_COMPOSITION and len(body) > 10):
        canvas = _Canvas(Size(*struct.unpack_from(">HH", body)), geometry)
        struct.pack_into(">HH", body, 0, *canvas.size)
        objects, at = [], 11
        while at + 8 <= len(body):
            objects.append((body[at + 4 : at + 8], sizes.get(int.from_bytes(body[at : at + 2]), (0, 0))))
            at += 16 if body[at + 3] & 0x80 else 8
        lists = (body for kind, body in segments if kind == _PGS_WINDOWS)
        places = (each[at : at + 8] for each in lists for at in range(2, len(each) - 7, 9))
        for group in filter(None, (objects, [(each[:4], struct.unpack(">HH", each[4:])) for each in places])):
            shift = canvas.shift_for([(*struct.unpack(">HH", corner), *size) for corner, size in group])
            for corner, _ in group:
                moved = np.add(struct.unpack(">HH", corner), shift).clip(max=0xFFFF)
                struct.pack_into(">HH", corner, 0, *moved)


def _segments(data: bytearray) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at + 3 <= len(data):
        kind, size = struct.unpack_from(">BH", data, at)
        yield kind, memoryview(data)[at + 3 : at + 3 + size]
        at += 3 + size
