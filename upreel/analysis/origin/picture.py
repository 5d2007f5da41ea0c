"""A frame at one size, whatever its own, so that a measure means the same in a phone's clip and in a scan."""

import numpy as np
from PIL import Image

from upreel.analysis.planes import WHITE, above_black, to_levels
from upreel.frames import Frame, FrameFormat
from upreel.plan.series import Floats

ROWS = 240
_WIDTHS = 96, 640
_FAINT_TINT = 14  # levels


def small_picture(frame: Frame, format: FrameFormat, pixel_aspect: float = 1) -> Floats:
    """3 x `ROWS` x W, in square pixels: luma above black, and Cb and Cr about 0."""
    width = int(np.clip(ROWS * pixel_aspect * format.size.width / format.size.height, *_WIDTHS))
    luma, *chroma = (
        np.asarray(Image.fromarray(plane).convert("F").resize((width, ROWS), Image.Resampling.HAMMING))
        for plane in frame
    )
    return np.array([above_black(luma, format), *(to_levels(np.array(chroma), format) - 128)])


def tint_spread(picture: Floats, share: float) -> float:
    """The levels within which this share of the chroma lies, of one faint tint for each tone.

    It is small in black and white, toned or not. Colour that follows the tones but is vivid counts too.
    """
    tones, chroma = np.vander(picture[0].ravel() / WHITE, 4), picture[1:].reshape(2, -1).T
    tints = tones @ np.linalg.lstsq(tones, chroma)[0]
    spread = np.quantile(np.hypot(*(chroma - tints).T), share)
    return float(spread + max(0, np.hypot(*tints.T).mean() - _FAINT_TINT))
