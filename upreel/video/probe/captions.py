"""Closed captions (CEA-608) that are carried inside the video's frames."""

import io
import re
from typing import NamedTuple

import av

from upreel.video.pixels import side_data
from upreel.video.read.container import open_container

_CARRIERS = ("mpeg2video", "h264", "hevc")
_VALID_FIRST_FIELD = 0b100
_ERASE_DISPLAY = "942c"


class Caption(NamedTuple):
    source_frames: range
    text: str


class CaptionLog:
    """Collects the first field's byte pairs as a Scenarist (SCC) script, which FFmpeg can decode.

    Each second of the script's clock stands for one source frame, so that captions come out timed in frames.
    """

    def __init__(self, codec: str) -> None:
        self._is_carrier = codec in _CARRIERS
        self._script = io.StringIO()
        self.has_other_services = False
        """Whether there are CEA-708 captions too. They usually say the same."""

    def add(self, frame: av.VideoFrame, source_frame: int) -> None:
        data = side_data(frame).get("A53_CC", b"") if self._is_carrier else b""
        for kind, first, second in zip(data[::3], data[1::3], data[2::3], strict=False):
            if (first | second) & 0x7F:
                if kind & 0b111 == _VALID_FIRST_FIELD:
                    self._write(source_frame, f"{first:02x}{second:02x}")
                self.has_other_services |= kind & 0b111 == 0b110

    def finish(self, source_frame_count: int) -> tuple[Caption, ...]:
        if not self._script.tell():
            return ()
        self._write(source_frame_count, _ERASE_DISPLAY)
        script = io.BytesIO(f"Scenarist_SCC V1.0\n\n{self._script.getvalue()}".encode())
        captions = []
        with open_container(script, {"format_whitelist": "scc"}) as container:
            [stream] = container.streams.subtitles
            for packet in container.demux(stream):
                if packet.size and (shown := stream.codec_context.decode2(packet)):
                    start = round((shown.pts or 0) / av.time_base)
                    frames = range(start, start + round(shown.end_display_time / 1000))
                    captions += [Caption(frames, _plain(part.ass.decode())) for part in shown.rects]  # type: ignore[attr-defined]
        return tuple(caption for caption in captions if caption.text and caption.source_frames)

    def _write(self, source_frame: int, word: str) -> None:
        minutes, seconds = divmod(source_frame, 60)
        self._script.write(f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}:00\t{word}\n\n")


def _plain(event: str) -> str:
    """The words of an ASS event, which is how FFmpeg decodes subtitles."""
    text = re.sub(r"\{[^}]*\}", "", event.split(",", 8)[-1]).replace(r"\h", " ")
    return "\n".join(filter(None, (line.strip() for line in text.split(r"\N"))))
