"""Bitstream filters that retime and trim the copied streams.

They run after `-itsoffset`, so time zero is the start of the output.
"""

from collections.abc import Iterator, Mapping, Sequence

from upreel.plan.streams import MOST_LINE_BYTES, Track
from upreel.plan.timeline import TICKS_PER_SECOND, Timing

# Audio before time zero is not played, but a decoder needs a little of it as pre-roll.
_PRE_ROLL_SECONDS = 0.05
_DECODER_RUN_UP_SECONDS = 1
_ENDLESS_LINE_SECONDS = 3


def seconds(ticks: int) -> str:
    return f"{ticks / TICKS_PER_SECOND:.6f}"


def video_filter(timing: Timing) -> str:
    """The pipe carries no durations, and those that FFmpeg guesses must not outlast the video."""
    last, end = timing.ticks[-2], timing.ticks[-1]
    duration = f"if(gte(PTS,{last}),{end - last},min(DURATION,{end}-PTS))"
    return _filter("setts", pts="PTS", dts="DTS", duration=duration)


def subtitle_cut_ticks(track: Track, timing: Timing) -> int | None:
    """The time in the output after which none of this track is kept."""
    return timing.ticks[-1] if timing.excerpt else track.cut_ticks and round(track.cut_ticks * timing.slow)


def splice_filter(track: Track) -> str:
    shifts = {0: "0"} | {packet: f"({seconds(ticks)})" for packet, ticks in track.splices}
    return _filter("setts", ts=f"TS+{_by_packet('N', shifts)}/TB")


def track_filters(track: Track, timing: Timing) -> str:
    filters = [splice_filter(track)] if track.splices else []
    if track.kind == "subtitle" and timing.gaps and not track.cues:
        filters += _without_gaps(timing)
    if track.kind == "subtitle" and timing.slow != 1:
        filters.append(_filter("setts", ts=f"TS*{timing.slow}", duration=f"DURATION*{timing.slow}"))
    filters.append(_filter("noise", amount="0", drop="+".join(_reasons_to_drop(track, timing))))
    if track.kind == "subtitle":  # A line that is on screen at either end is cut to fit.
        duration = f"max({_line_end(track, timing)}-max(PTS,0),0)"
        filters.append(_filter("setts", ts="max(PTS,0)", duration=duration))
    if track.resampling and track.resampling.layout:
        # A packet with no position was timed by FFmpeg, at a sample rate that may since have changed. With
        # no timestamp it follows on from the one before. Variable 0 is set once a packet has had a position.
        filters.append(_filter("setts", ts="if(gte(POS,0),0*st(0,1)+TS,if(ld(0),NOPTS,TS))"))
    return ",".join(filters)


def _without_gaps(timing: Timing) -> Iterator[str]:
    """A line that lies within a gap goes, and one that reaches into a gap is cut."""
    gaps = [[f"({seconds(edge - timing.origin_ticks)})" for edge in gap] for gap in timing.gaps]
    within = [f"gte(pts*tb,{start})*lt(pts*tb,{end})*lte((pts+d)*tb,{end})" for start, end in gaps]
    yield _filter("noise", amount="0", drop=_sum(within))

    def moved(time: str) -> str:
        return f"({time}-{_sum([f'clip(({time})*TB,{start},{end})-{start}' for start, end in gaps])}/TB)"

    yield _filter("setts", ts=moved("TS"), duration=f"{moved('PTS+DURATION')}-{moved('PTS')}")


def _line_end(track: Track, timing: Timing) -> str:
    end, has_next = "PTS+DURATION", "gte(NEXT_PTS,PTS)"
    if not track.is_bitmap:  # FFmpeg ends a line that has no end, or a reversed one, only if another follows.
        soon = f"min(PTS+{_ENDLESS_LINE_SECONDS}/TB,{seconds(timing.ticks[-1])}/TB)"
        end = f"if(gt(DURATION,0)+{has_next},{end},{soon})"
    if track.encoder == "mov_text":  # Its muxer would make the next line wait.
        end = f"if({has_next},min({end},NEXT_PTS),{end})"
    cut = subtitle_cut_ticks(track, timing)
    return f"min({end},{seconds(cut)}/TB)" if cut else end


def _reasons_to_drop(track: Track, timing: Timing) -> Iterator[str]:
    if track.kind == "audio" and track.encoder:  # It is cut at the sample, once decoded.
        restamped = track.resampling and track.resampling.restamp
        yield "0" if restamped else f"lt((pts+d)*tb,{-_DECODER_RUN_UP_SECONDS})*not(eq(pts,nopts))"
    elif track.kind == "audio":
        too_early = "lt(pts*tb,-0.001)" if timing.excerpt else f"lt((pts+d)*tb,{-_PRE_ROLL_SECONDS})"
        yield f"{too_early}*not(eq(pts,nopts))"
        if timing.excerpt:
            yield f"gte(pts*tb,{seconds(timing.ticks[-1])})"
    else:
        yield "lt(pts,0)*lte(pts+d,0)"
        if cut := subtitle_cut_ticks(track, timing):
            yield f"gte(pts*tb,{seconds(cut)})"
        if track.encoder and not track.is_bitmap:
            yield f"gt(size,{MOST_LINE_BYTES})"
    if broken := track.broken_packets:  # A single broken packet would stop the muxer.
        whole = dict.fromkeys([0, *(packet + 1 for packet in broken)], "0")
        yield _by_packet("n", whole | dict.fromkeys(broken, "1"))


def _by_packet(counter: str, values: Mapping[int, str]) -> str:
    """An expression that takes each value from its packet on. It bisects, as FFmpeg limits nesting."""

    def among(starts: list[int]) -> str:
        middle = len(starts) // 2
        if not middle:
            return values[starts[0]]
        return f"if(lt({counter},{starts[middle]}),{among(starts[:middle])},{among(starts[middle:])})"

    return among(sorted(values))


def _sum(terms: Sequence[str]) -> str:
    """In halves, for the same reason."""
    middle = len(terms) // 2
    return f"({_sum(terms[:middle])}+{_sum(terms[middle:])})" if middle else f"({terms[0]})"


def _filter(name: str, **expressions: str) -> str:
    return f"{name}='{':'.join(f'{key}={value}' for key, value in expressions.items())}'"
