"""From what planning measured, and what the user asked for, to what the network is told."""

import math

from upreel.engines.builtin.network import Hints
from upreel.engines.protocol import Guidance

_SHARP = 0.78
"""A measured blur that is left alone: three quarters of the sharp training scenes have no more."""
_LEAST_BLUR_TO_SCALE, _MOST_BLUR = 0.55, 2.6
_LEAST_NOISE_TO_SCALE, _MOST_NOISE = 4.0, 14.0


def hints_for(guidance: Guidance) -> Hints:
    """A setting scales the measurement, which has a floor so that the setting always shows."""
    measured, denoise, sharpen = guidance
    noise = measured.noise
    if denoise != "auto":
        noise = 2 * denoise * max(noise, _LEAST_NOISE_TO_SCALE * denoise)
    blurs = [math.sqrt(max(0, blur**2 - _SHARP**2)) for blur in measured.blur]
    if sharpen != "auto":
        blurs = [math.sqrt(sharpen) * max(blur, _LEAST_BLUR_TO_SCALE * math.sqrt(sharpen)) for blur in blurs]
    return Hints(min(noise, _MOST_NOISE), *(min(blur, _MOST_BLUR) for blur in blurs))
