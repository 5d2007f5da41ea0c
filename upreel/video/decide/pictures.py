"""Deciding the geometry, colour and encoding of each output's pictures."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from upreel.encoders import without_nvenc
from upreel.errors import OptionError
from upreel.frames import FrameFormat, Size
from upreel.options import Options
from upreel.plan.picture import Edges, Geometry, Look, Parity, Pictures
from upreel.video.color import SDR, input_format_for
from upreel.video.decide.encoder_settings import plan_encoding
from upreel.video.decide.encoders import choose_encoder
from upreel.video.decide.geometry import place_sizes, resized
from upreel.video.frame_index import FrameIndex
from upreel.video.orientation import tape_pixel_aspect, upright_edges
from upreel.video.probe.header import Header
from upreel.video.read.cube import cube_look
from upreel.video.sources.source import Source
from upreel.video.write.encode import check_encoder


class PicturePlanner:
    def __init__(self, source: Source, options: Options, default_scale: int, header: Header) -> None:
        self._source, self._default_scale, self._header = source, default_scale, header
        self._outputs = [(output, _look_of(output, header)) for output in options.outputs()]

    def plan(self, frame_index: FrameIndex | None = None, bars: Mapping[Size, Edges] = {}) -> list[Pictures]:
        """For each output. Without a frame index, every frame is taken to be like the first."""
        stored = _usual_format(frame_index) if frame_index else self._header.format
        edges, planned = bars.get(stored.size, Edges()), []
        for options, look in self._outputs:
            found = _found_geometry(stored.size, options, self._header, frame_index, edges)
            first_field = _first_field(options, self._header, frame_index)
            planned.append(self._plan_output(options, stored, found, look, first_field))
        return planned

    def _plan_output(
        self, options: Options, stored: FrameFormat, found: Geometry, look: Look | None, first: Parity | None
    ) -> Pictures:
        header = self._header
        to_sdr = options.sdr and header.colorimetry.hdr
        colorimetry = SDR if to_sdr or look else header.colorimetry
        coded = FrameFormat(stored.size, "bt709") if to_sdr else stored
        if look and coded.matrix == "bt2020":
            coded = replace(coded, matrix="bt709")
        choice = choose_encoder(options, coded, hdr=colorimetry.hdr, grey=header.grey)
        if not (options.archival and choice.is_lossless):
            colorimetry = colorimetry.replace(has_video_levels=False)
        geometry = resized(self._source, found, options, self._default_scale, choice.size_multiple)
        format = choice.format_at(geometry)
        if colorimetry.has_video_levels and format.matrix == "rgb" and choice.codec == "ffv1":
            format = replace(format, full_range=False)  # Some players obey this tag on RGB too.
        keeps_matrix = options.archival and format.matrix == header.format.matrix
        pictures = Pictures(
            geometry=geometry,
            stored_format=stored,
            input_format=input_format_for(stored, geometry, tone_map=to_sdr and not look),
            format=format,
            source_colorimetry=header.colorimetry,
            colorimetry=colorimetry,
            encoding=plan_encoding(choice, options, colorimetry, geometry.output, first),
            look=look,
            first_field=first,
            kept_matrix_code=header.matrix_code if keeps_matrix else None,
        )
        try:
            check_encoder(pictures.encoding, pictures.output_format, colorimetry)
        except OptionError:
            if not pictures.encoding.encoder.endswith("_nvenc"):
                raise
            return self._plan_output(without_nvenc(options), stored, found, look, first)
        return pictures


def _look_of(options: Options, header: Header) -> Look | None:
    """An output's colour conversion after the model."""
    if options.lut:
        return cube_look(Path(options.lut))
    return None if options.archival else header.profile


def _first_field(options: Options, header: Header, frame_index: FrameIndex | None) -> Parity | None:
    """An archival output that is not deinterlaced is flagged as its source was."""
    if options.archival and options.deinterlace == "off" and frame_index and frame_index.flagged_interlaced:
        return "bottom" if header.flagged_bottom_first else "top"
    return None


def _usual_format(frame_index: FrameIndex) -> FrameFormat:
    """The commonest format, at the greatest bit depth of any frame."""
    usual = max(frame_index.formats, key=lambda format: (frame_index.formats[format], format.size.pixels))
    return replace(usual, bit_depth=max(format.bit_depth for format in frame_index.formats))


def _found_geometry(
    stored: Size, options: Options, header: Header, frame_index: FrameIndex | None, bars: Edges
) -> Geometry:
    """The source's side of the geometry, with the output not yet resized."""
    pixel_aspects = _pixel_aspects(header, frame_index)
    has_crop = stored == header.format.size and not options.archival
    shown = Geometry(
        stored=stored,
        pixel_aspect=pixel_aspects[stored],
        aspect_is_assumed=not (options.aspect or header.pixel_aspect)
        and pixel_aspects[stored] == tape_pixel_aspect(stored),
        placements=place_sizes(stored, pixel_aspects),
        orientation=header.orientation,
        crop=upright_edges(header.crop, header.orientation) if has_crop else Edges(),
        picture=stored,
        output=stored,
    )
    if options.crop == "auto":
        crop = Edges(*map(max, shown.crop, upright_edges(bars, header.orientation)))
    else:
        crop = Edges(*map(int.__add__, shown.crop, options.crop or Edges()))
    pixel_aspect = shown.pixel_aspect
    if options.aspect:
        upright = options.aspect / Fraction(*shown.cropped)
        pixel_aspect = 1 / upright if header.orientation.transpose else upright
    return shown.replace(crop=crop, pixel_aspect=pixel_aspect)


def _pixel_aspects(header: Header, frame_index: FrameIndex | None) -> dict[Size, Fraction]:
    """The commonest pixel aspect of each frame size."""
    aspects = dict(shape for shape, _ in reversed(frame_index.shapes.most_common())) if frame_index else {}
    if header.container_overrides_aspect or not frame_index:
        aspects[header.format.size] = header.pixel_aspect or Fraction(1)
    if header.pixel_aspect:
        return aspects
    return aspects | {size: tape_pixel_aspect(size) or own for size, own in aspects.items() if own == 1}
