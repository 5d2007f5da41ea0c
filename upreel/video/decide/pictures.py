"""Deciding the geometry, colour and encoding of the pictures."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from upreel.frames import FrameFormat, Size
from upreel.options import Options
from upreel.plan.picture import Edges, Geometry, Pictures
from upreel.video.color import SDR, input_format_for
from upreel.video.decide.encoder_settings import plan_encoding
from upreel.video.decide.encoders import choose_encoder
from upreel.video.decide.geometry import place_sizes, resized
from upreel.video.orientation import upright_edges
from upreel.video.probe.frame_index import FrameIndex
from upreel.video.probe.header import Header
from upreel.video.write.encode import check_encoder


def plan_pictures(
    source: Path, options: Options, default_scale: int, header: Header, frame_index: FrameIndex | None
) -> Pictures:
    """Without a frame index, every frame is taken to be like the first."""
    stored = _usual_format(frame_index) if frame_index else header.format
    tone_map = options.sdr and header.colorimetry.hdr
    colorimetry = SDR if tone_map else header.colorimetry
    choice = choose_encoder(
        options, FrameFormat(stored.size, "bt709") if tone_map else stored, hdr=colorimetry.hdr
    )
    found = _found_geometry(stored.size, options, header, frame_index)
    geometry = resized(source, found, options, default_scale, choice.size_multiple)
    pictures = Pictures(
        geometry=geometry,
        stored_format=stored,
        input_format=input_format_for(stored, geometry, tone_map=tone_map),
        format=choice.format_at(geometry),
        source_colorimetry=header.colorimetry,
        colorimetry=colorimetry,
        encoding=plan_encoding(choice, options, colorimetry, geometry.output),
    )
    check_encoder(pictures.encoding, pictures.output_format, colorimetry)
    return pictures


def _usual_format(frame_index: FrameIndex) -> FrameFormat:
    """The commonest format, at the greatest bit depth of any frame."""
    usual = max(frame_index.formats, key=lambda format: (frame_index.formats[format], format.size.pixels))
    return replace(usual, bit_depth=max(format.bit_depth for format in frame_index.formats))


def _found_geometry(
    stored: Size, options: Options, header: Header, frame_index: FrameIndex | None
) -> Geometry:
    """The source's side of the geometry, with the output not yet resized."""
    if options.crop == "auto":
        crop = upright_edges(frame_index.bars[stored], header.orientation) if frame_index else Edges()
    else:
        crop = Edges(*options.crop or ())
    pixel_aspects = _pixel_aspects(header, frame_index)
    return Geometry(
        stored=stored,
        pixel_aspect=pixel_aspects[stored],
        placements=place_sizes(stored, pixel_aspects),
        orientation=header.orientation,
        crop=crop,
        picture=stored,
        output=stored,
    )


def _pixel_aspects(header: Header, frame_index: FrameIndex | None) -> dict[Size, Fraction]:
    """The commonest pixel aspect of each frame size."""
    aspects = dict(shape for shape, _ in reversed(frame_index.shapes.most_common())) if frame_index else {}
    if header.container_overrides_aspect or not frame_index:
        aspects[header.format.size] = header.pixel_aspect
    return aspects
