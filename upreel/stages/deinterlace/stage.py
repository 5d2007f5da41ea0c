"""The deinterlacing stage. The reader's bwdif leaves a field's own rows intact; the restorer makes the rest.

Where it can, the restorer does so later, in the same pass as its other work, and this stage only says which
frames are fields.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from upreel.engines.protocol import Guidance
from upreel.frames import Size
from upreel.imaging.clip import Clip, forked, single_frames
from upreel.imaging.convert import converted
from upreel.imaging.fields import WHOLE, Fields
from upreel.plan.condition import Condition
from upreel.plan.series import Integers
from upreel.plan.video import VideoPlan
from upreel.stages.deinterlace.combing import without_combing
from upreel.stages.deinterlace.rows import FieldRows
from upreel.stages.deinterlace.sequence import FieldSequence
from upreel.stages.mend import Mend
from upreel.stages.upscale.tiled_chain import TiledChain


@dataclass(frozen=True)
class Deinterlace:
    """Takes frames numbered as in the `FieldSequence`, and gives them numbered as in the plan."""

    places: Integers
    fields: Fields
    """In the numbering of the sequence."""
    rows: FieldRows
    is_film: bool
    mend: Mend | None
    """None if a later pass completes the fields, or if bwdif is enough, as on blank tape."""

    @classmethod
    def of(
        cls, video: VideoPlan, shot: range, models: TiledChain, condition: Condition, can_wait: bool
    ) -> Self:
        sequence, rows = FieldSequence.of(video.timing), FieldRows.of(video.pictures)
        read = range(*sequence.places[[shot.start, shot.stop]])
        fields = Fields(read.start, rows.parities(sequence.field_sources[read.start : read.stop]))
        # A later pass sees the plan's frames alone, and the right way up. It can do without a last field.
        has_every_field = sequence.places[shot[-1]] - read.start == len(shot) - 1
        waits = can_wait and fields.prevail and has_every_field and not rows.transposed
        guidance = Guidance(Condition(drawn=condition.drawn), fields=fields)
        mend = Mend(models, read, guidance) if fields.share and not waits else None
        return cls(sequence.places, fields, rows, video.timing.cadence != "progressive", mend)

    def fields_left(self, shot: range) -> Fields:
        """In the numbering of the plan."""
        return Fields() if self.mend else self.fields._replace(first_frame=shot.start)

    def needs(self, wanted: range) -> range:
        read = range(self.places[wanted.start], self.places[wanted.stop - 1] + 1)
        return self.mend.needs(read) if self.mend else read

    def run(self, clips: Iterator[Clip], wanted: range) -> Iterator[Clip]:
        places = self.places[wanted]
        numbers = dict(zip(places.tolist(), wanted, strict=True))
        sources, again = forked(single_frames(map(self._turned, clips)), 2)
        fields = set(places[self.fields.of(places) != WHOLE].tolist())
        for source, mended in zip(
            sources, self.mend.every_frame(again, fields) if self.mend else again, strict=True
        ):
            if (place := source.frames.start) in numbers:
                frame = self._completed(source, mended) if place in fields else self._uncombed(source)
                yield self._turned(frame).numbered(numbers[place])

    def _completed(self, source: Clip, mended: Clip) -> Clip:
        """A field's own rows are never changed, so its noise is left to the model."""
        if mended is source:
            return source
        parity = int(self.fields.of(np.array(source.frames))[0])
        planes = list(converted(mended, source.format).planes)
        for own, into, shift in zip(source.planes, planes, self.rows.shifts_from_luma, strict=True):
            kept = slice(None) if shift is None else slice(parity ^ shift, None, 2)
            into[:, kept] = own[:, kept]
        return source._replace(planes=tuple(planes))

    def _uncombed(self, frame: Clip) -> Clip:
        return frame._replace(planes=tuple(map(without_combing, frame.planes))) if self.is_film else frame

    def _turned(self, clip: Clip) -> Clip:
        """Convert to Y'CbCr, and transpose a picture whose fields are columns. A second call undoes that."""
        if clip.format.matrix == "rgb":
            clip = converted(clip, clip.format.as_ycbcr())
        if not self.rows.transposed:
            return clip
        size, (across, down) = clip.format.size, clip.format.chroma_step
        format = replace(clip.format, size=Size(size.height, size.width), chroma_step=(down, across))
        return Clip(clip.frames, tuple(plane.mT.contiguous() for plane in clip.planes), format)
