"""Tone mapping from HDR to SDR by a fixed curve, so that no segment can come out brighter than the next.

Diffuse white, 203 cd/m² by ITU-R BT.2408, is the unit. Light below half of it is unchanged, and the rest
is compressed so that the source's peak just reaches SDR white.
"""

from upreel.plan.picture import HLG, Colorimetry

_WHITE_NITS = 203
_USUAL_PEAK_NITS = 1000
_KNEE = 0.5
# The lookup tables and the mixer have 16 bits. To suit that, the gamma curve has a linear toe, as in sRGB.
_TO_GAMMA = "if(lt(ld(0),0.001),56.234*ld(0),pow(ld(0),1/2.4))"
_PQ_TO_NITS = (
    "st(0,pow(ld(0),1/78.84375));10000*pow(max(ld(0)-0.8359375,0)/(18.8515625-18.6875*ld(0)),6.277395)"
)
_HLG_TO_NITS = "1000*pow(if(lt(ld(0),0.5),ld(0)^2/3,(exp((ld(0)-0.55991073)/0.17883277)+0.28466892)/12),1.2)"
_TO_BT709 = {
    9: ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)),
    12: ((1.2249, -0.2249, 0), (-0.0421, 1.0421, 0), (-0.0196, -0.0786, 1.0983)),
}


def tone_map_filters(colorimetry: Colorimetry) -> list[str]:
    """Filters that take 16-bit HDR RGB and give 16-bit BT.709 RGB."""
    to_nits = _HLG_TO_NITS if colorimetry.transfer == HLG else _PQ_TO_NITS
    filters = [_lookup(f"st(0,({to_nits})/{_WHITE_NITS});{_roll_off(_peak_nits(colorimetry) / _WHITE_NITS)}")]
    if matrix := _TO_BT709.get(colorimetry.primaries):
        gains = (
            f"{to}{of}={gain}"
            for to, row in zip("rgb", matrix, strict=True)
            for of, gain in zip("rgb", row, strict=True)
        )
        filters.append(f"colorchannelmixer={':'.join(gains)}")
    return [*filters, _lookup(_TO_GAMMA)]


def _peak_nits(colorimetry: Colorimetry) -> float:
    brightest = colorimetry.content_light[0] if colorimetry.content_light else 0
    mastered = colorimetry.mastering_display[-1] if colorimetry.mastering_display else 0
    stated = 0 if colorimetry.transfer == HLG else brightest or mastered
    return max(stated or _USUAL_PEAK_NITS, _WHITE_NITS)


def _roll_off(peak: float) -> str:
    """Reinhard's curve, from the knee to the peak."""
    span = 1 - _KNEE
    top = (peak - _KNEE) / span
    bent = f"st(1,(ld(0)-{_KNEE})/{span});{_KNEE}+{span}*ld(1)*(1+ld(1)/{top**2})/(1+ld(1))"
    return f"if(lt(ld(0),{_KNEE}),ld(0),{bent})"


def _lookup(expression: str) -> str:
    """A table of an expression in FFmpeg's language, whose input `ld(0)` and result run from 0 to 1."""
    scaled = f"'st(0,val/maxval);maxval*({expression})+0.5'"
    return f"lutrgb=r={scaled}:g={scaled}:b={scaled}"
