"""The output's geometry: what is cropped, and the size of the picture and its padding."""

from collections.abc import Mapping
from fractions import Fraction

from upreel.errors import OptionError
from upreel.frames import Size
from upreel.options import LONGEST_SIDE, Options
from upreel.plan.picture import Edges, Geometry
from upreel.video.limits import MOST_OUTPUT_PIXELS
from upreel.video.sources.source import Source

_FULL_HD = Size(1920, 1080)
# 1080p is often stored as 1088 rows, and cinema's 2K is 2048 wide.
_MOST_PIXELS_TO_ENLARGE = 2048 * 1088


def place_sizes(stored: Size, pixel_aspects: Mapping[Size, Fraction]) -> tuple[tuple[Size, Size], ...]:
    """Fit each of the source's other sizes within the usual one, keeping its shape."""
    placements = []
    for size, pixel_aspect in pixel_aspects.items():
        shape = size.width * pixel_aspect / pixel_aspects[stored] / size.height
        if size != stored:
            nearly_alike = abs(shape * stored.height / stored.width - 1) < 0.03
            placements.append((size, stored if nearly_alike else _inside(shape, stored, 2)))
    return tuple(placements)


def resized(source: Source, found: Geometry, options: Options, default_scale: int, multiple: int) -> Geometry:
    """The sides are a `multiple` of what the encoder needs. The pixels are square, except in a master."""
    if min(found.cropped) < 1:
        raise OptionError(f"{source}: that crop leaves nothing of its {found.upright} picture; crop less")
    pixel_aspect = found.upright_pixel_aspect
    kept_aspect = pixel_aspect if options.archival and not options.fit else Fraction(1)
    shape, crop = Fraction(*found.cropped) * pixel_aspect / kept_aspect, found.crop

    if options.fit:
        box = Size(*(side - side % multiple for side in (options.fit.width, options.fit.height)))
        picture = box if options.fit.mode == "crop" else _inside(shape, box, multiple)
        output = picture if options.fit.mode == "inside" else box
        if options.fit.mode == "crop":
            crop = _crop_to_shape(crop, found.cropped, Fraction(*box) / pixel_aspect)
    else:
        keeps_size = options.archival or found.stored.pixels > _MOST_PIXELS_TO_ENLARGE
        scale = options.scale or (1 if keeps_size else default_scale)
        height = options.height or found.cropped.height * Fraction(scale)
        picture = output = Size(_nearest(height * shape, multiple), _nearest(height, multiple))
    if options.phone:
        picture, output = _shrink_for_phones(picture, output)
    if max(output) > LONGEST_SIDE or output.pixels > MOST_OUTPUT_PIXELS:
        raise OptionError(
            f"{source}: an output of {output} is past the limit of {LONGEST_SIDE} pixels a side and "
            f"{MOST_OUTPUT_PIXELS // 10**6} megapixels; choose a smaller --scale"
        )
    return found.replace(crop=crop, picture=picture, output=output, output_pixel_aspect=kept_aspect)


def _nearest(length: Fraction | int, multiple: int) -> int:
    return max(1, int(Fraction(length, multiple) + Fraction(1, 2))) * multiple


def _inside(shape: Fraction, box: Size, multiple: int) -> Size:
    """The largest picture of this aspect ratio that fits in the box."""
    width, height = _nearest(box.height * shape, multiple), _nearest(box.width / shape, multiple)
    return Size(min(width, box.width), min(height, box.height))


def _crop_to_shape(crop: Edges, size: Size, shape: Fraction) -> Edges:
    kept = _inside(shape, size, 1)
    across, down = size.width - kept.width, size.height - kept.height
    left, top = across // 2, down // 2
    return Edges(crop.left + left, crop.top + top, crop.right + across - left, crop.bottom + down - top)


def _shrink_for_phones(picture: Size, output: Size) -> tuple[Size, Size]:
    screen = _FULL_HD if output.width >= output.height else Size(*reversed(_FULL_HD))
    share = min(Fraction(screen.width, output.width), Fraction(screen.height, output.height), Fraction(1))
    picture, output = (Size(*(_nearest(side * share, 2) for side in size)) for size in (picture, output))
    return picture, output
