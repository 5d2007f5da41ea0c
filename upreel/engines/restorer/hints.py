"""From what planning measured, and what the user asked for, to what the network is told."""

import math

from upreel.engines.protocol import Guidance
from upreel.engines.restorer.conditioning import Hints
from upreel.imaging.equaliser import deepest_cut

_LEAST_BLUR_TO_SCALE, _MOST_BLUR = 0.55, 2.6
_LEAST_NOISE_TO_SCALE, _MOST_NOISE = 4.0, 14.0
_BLUR_UNDER_HALOS = 0.7
"""In pixels. A tape looks foggy without its halos, so any but the most faithful picture is made crisper."""


def hints_for(guidance: Guidance) -> Hints:
    """A setting scales the measurement, which has a floor so that the setting always shows."""
    measured, denoise, sharpen = guidance.measured, guidance.denoise, guidance.sharpen
    hidden_blur = measured.tape * min(_BLUR_UNDER_HALOS, 4 * guidance.detail)
    noise, blurs = measured.noise, [math.hypot(blur, hidden_blur) for blur in measured.blur]
    if denoise != "auto":
        noise = 2 * denoise * max(noise, _LEAST_NOISE_TO_SCALE * denoise)
    if sharpen != "auto":
        blurs = [math.sqrt(sharpen) * max(blur, _LEAST_BLUR_TO_SCALE * math.sqrt(sharpen)) for blur in blurs]
    across, down = (min(blur, _MOST_BLUR) for blur in blurs)
    halo_across, halo_down = map(deepest_cut, measured.equaliser)
    return Hints(
        min(noise, _MOST_NOISE),
        across,
        down,
        halo_across,
        halo_down,
        fields=guidance.fields.prevail,
        tape=measured.tape,
        dropouts=measured.dropouts,
        composite=measured.composite,
        blocks=measured.blocks,
        drawn=measured.drawn,
        detail=guidance.detail,
        quantiser=measured.quantiser,
    )
