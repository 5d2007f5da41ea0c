"""When a track plays, and when it is silent or clipped."""

from collections.abc import Iterable, Iterator

import numpy as np

from upreel.analysis.sound import blocks, levels_db
from upreel.pipeline.sound.player import Passage, ticks_of
from upreel.plan.series import runs
from upreel.plan.sound import Heard, Recording
from upreel.plan.timeline import TICKS_PER_SECOND, Span

_TENTH_TICKS = TICKS_PER_SECOND // 10
_SILENT_DB, _SHORTEST_SILENCE_TICKS = -60, 2 * TICKS_PER_SECOND
_CLIPPED_HEIGHT, _CLIPPED_SHARE = 0.985, 0.005


class LevelLog:
    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._played, self._silent, self._clipped = list[Span](), list[Span](), list[Span]()

    def watching(self, passages: Iterable[Passage]) -> Iterator[Passage]:
        for passage in passages:
            _, start, samples = passage
            _extend(self._played, Span(start, start + ticks_of(samples.shape[1], self._rate)), np.inf)
            if samples.shape[1] >= self._rate // 10:
                is_silent = levels_db(samples, self._rate).max(axis=0) < _SILENT_DB
                at_top = blocks((abs(samples) > _CLIPPED_HEIGHT).any(axis=0), self._rate // 10).mean(axis=1)
                for span in (start + runs(is_silent) * _TENTH_TICKS).tolist():
                    _extend(self._silent, Span(*span), _TENTH_TICKS)
                for span in (start + runs(at_top > _CLIPPED_SHARE) * _TENTH_TICKS).tolist():
                    _extend(self._clipped, Span(*span), TICKS_PER_SECOND)
            yield passage

    def heard(self, recordings: Iterable[Recording]) -> Heard | None:
        if not self._played:
            return None
        ((start, end),) = self._played
        shortest = min(_SHORTEST_SILENCE_TICKS, end - start - _TENTH_TICKS)
        return Heard(
            recordings=tuple(
                Recording(span=Span(max(each.span[0], start), min(each.span[1], end)), damage=each.damage)
                for each in recordings
                if each.span.start_ticks < end and start < each.span.end_ticks
            ),
            silent=tuple(span for span in self._silent if span.end_ticks - span.start_ticks >= shortest),
            clipped=tuple(self._clipped),
        )


def _extend(spans: list[Span], new: Span, slack_ticks: float) -> None:
    if spans and new.start_ticks - spans[-1].end_ticks < slack_ticks:
        new = Span(spans.pop().start_ticks, new.end_ticks)
    spans.append(new)
