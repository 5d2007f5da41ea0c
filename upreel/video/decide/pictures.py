"""Deciding what becomes of each picture on its way from the decoder to the encoder."""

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
from upreel.video.orientation import turn_edges
from upreel.video.probe.frame_index import Scan
from upreel.video.probe.header import Glance
from upreel.video.write.encode import check_encoder


def plan_pictures(
    source: Path, options: Options, default_scale: int, glance: Glance, scan: Scan | None
) -> Pictures:
    """Without a scan, every frame is taken to be like the first."""
    stored = _usual_format(scan) if scan else glance.format
    tone_map = options.sdr and glance.light.hdr
    light = SDR if tone_map else glance.light
    choice = choose_encoder(options, FrameFormat(stored.size, "bt709") if tone_map else stored, hdr=light.hdr)
    found = _found_geometry(stored.size, options, glance, scan)
    geometry = resized(source, found, options, default_scale, choice.size_multiple)
    pictures = Pictures(
        geometry=geometry,
        stored_format=stored,
        input_format=input_format_for(stored, geometry, tone_map=tone_map),
        format=choice.format_at(geometry),
        source_light=glance.light,
        light=light,
        encoding=plan_encoding(choice, options, light, geometry.output),
    )
    check_encoder(pictures.encoding, pictures.output_format, light)
    return pictures


def _usual_format(scan: Scan) -> FrameFormat:
    """That of most frames, at the depth of the deepest."""
    usual = max(scan.formats, key=lambda format: (scan.formats[format], format.size.pixels))
    return replace(usual, bit_depth=max(format.bit_depth for format in scan.formats))


def _found_geometry(stored: Size, options: Options, glance: Glance, scan: Scan | None) -> Geometry:
    """The source's side of the geometry, with the output not yet resized."""
    if options.crop == "auto":
        crop = turn_edges(scan.bars[stored], glance.turn) if scan else Edges()
    else:
        crop = Edges(*options.crop or ())
    pixel_aspects = _pixel_aspects(glance, scan)
    return Geometry(
        stored=stored,
        pixel_aspect=pixel_aspects[stored],
        placements=place_sizes(stored, pixel_aspects),
        turn=glance.turn,
        crop=crop,
        picture=stored,
        output=stored,
    )


def _pixel_aspects(glance: Glance, scan: Scan | None) -> dict[Size, Fraction]:
    """For each size, that of most frames."""
    aspects = dict(shape for shape, _ in reversed(scan.shapes.most_common())) if scan else {}
    if glance.container_overrides_aspect or not scan:
        aspects[glance.format.size] = glance.pixel_aspect
    return aspects
