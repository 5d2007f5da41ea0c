"""python qtgmc.py SOURCE: the usual VapourSynth script for a tape, as y4m on stdout.

It needs an environment of its own; see docs/performance.md.
"""

import sys

import vsdeinterlace
from vapoursynth import core

fields = vsdeinterlace.QTempGaussMC().bob(core.bs.VideoSource(sys.argv[1], cachemode=0), tff=True)
levels = core.mv.Super(fields)
vectors = [core.mv.Analyse(levels, isb=back, delta=delta) for delta in (1, 2, 3) for back in (True, False)]
denoised = core.mv.Degrain3(fields, levels, *vectors, thsad=800)
core.resize.Lanczos(denoised, 2 * denoised.width, 2 * denoised.height).output(sys.stdout.buffer, y4m=True)
