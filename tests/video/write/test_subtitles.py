"""Subtitles in legacy character sets, and closed captions, come out as UTF-8 tracks."""

import av
import pytest

from tests.sounds import grey
from tests.video.pipeline import plan_for, restore, warns
from tests.videos import ffmpeg, make_video
from upreel.video.languages import guess_charset

LINES = {
    "cp1252": "Déjà vu, café noir",
    "cp1251": "Съешь же ещё этих мягких французских булок, да выпей чаю",
    "cp1250": "Zażółć gęślą jaźń. Właśnie wróciłem, proszę się nie śpieszyć, będę później. Cześć, żółw! " * 2,
    "cp932": "こんにちは、世界。今日はとてもいい天気ですね。",
}


def lines_of(path):
    with av.open(path) as container:
        skip = 2 if path.suffix == ".mp4" else 0
        packets = [packet for packet in container.demux(subtitles=0) if packet.size > skip]
        return [(round(float(each.pts * each.time_base), 1), bytes(each)[skip:].decode()) for each in packets]


@pytest.mark.parametrize("charset", LINES)
def test_a_legacy_character_set_is_told_from_the_text(charset):
    text = LINES[charset].encode(charset)
    assert text.decode(guess_charset(text, None)) == LINES[charset]


def test_a_tracks_language_settles_a_short_text():
    assert guess_charset("Dzień".encode("cp1250"), "pol") == "cp1250"


@pytest.mark.parametrize("container", ["mkv", "mp4"])
def test_muxed_subtitles_that_are_not_utf8_are_recoded(tmp_path, container):
    cues = "1\n00:00:00,100 --> 00:00:00,400\nCaf# noir\n\n2\n00:00:00,500 --> 00:00:00,900\nDéjà vu\n"
    (tmp_path / "a.srt").write_text(cues, "utf-8")
    source, language = tmp_path / "a.mkv", ("-metadata:s:s", "language=fre")
    ffmpeg(*grey(1), "-i", tmp_path / "a.srt", "-c:s", "copy", *language, "-write_crc32", 0, source)
    source.write_bytes(source.read_bytes().replace(b"Caf# ", b"Caf\xe9 "))
    plan = restore(source, output := tmp_path / f"out.{container}")
    assert warns(plan, "read as cp1252")
    assert lines_of(output) == [(0.1, "Café noir"), (0.5, "Déjà vu")]
    with av.open(output) as result:
        assert result.streams.subtitles[0].language == "fre"


@pytest.mark.parametrize("charset", ["utf-8-sig", "utf-16", "cp1251"])
def test_a_subtitle_file_is_read_as_editors_save_it(tmp_path, charset):
    cues = f"1\r\n00:00:00,600 --> 00:00:00,900\r\n{LINES['cp1251']}\r\n\r\n"
    (file := tmp_path / "a.ru.forced.srt").write_bytes(cues.encode(charset))
    restore(make_video(tmp_path / "a.ts", 25), output := tmp_path / "out.mkv", subtitles=file, start=0.2)
    assert lines_of(output) == [(0.4, LINES["cp1251"])]
    with av.open(output) as result:
        [stream] = result.streams.subtitles
        assert (stream.language, stream.disposition.name) == ("rus", "forced")


def with_captions(path, pairs):
    """MPEG-2 with one CEA-608 byte pair in each picture's ATSC user data."""
    ffmpeg(*grey(len(pairs) / 25, rate=25), "-c:v", "mpeg2video", "-f", "mpeg2video", path)
    first_slice, with_parity = (
        b"\0\0\1\1",
        bytes(byte | (byte.bit_count() + 1) % 2 << 7 for byte in range(128)),
    )
    head, *pictures = path.read_bytes().split(first_slice)
    user_data = (
        b"\0\0\1\xb2GA94\3\x41\xff\xfc" + pair.translate(with_parity * 2) + b"\xff" for pair in pairs
    )
    path.write_bytes(head + b"".join(a + first_slice + b for a, b in zip(user_data, pictures, strict=True)))
    return path


def test_closed_captions_become_a_subtitle_track(tmp_path):
    load, place, show, erase, idle = b"\x14\x20", b"\x14\x70", b"\x14\x2f", b"\x14\x2c", b"\0\0"
    first, second = [load, place, b"He", b"ll", b"o!", show], [load, place, b"By", b"e.", show]
    source = with_captions(tmp_path / "a.m2v", [*first, *[idle] * 9, erase, *second, *[idle] * 9])
    plan = restore(source, tmp_path / "out.mp4")
    assert lines_of(tmp_path / "out.mp4") == [(0.2, "Hello!"), (0.8, "Bye.")]
    assert [cue.end_ticks for cue in plan.tracks[0].cues] == [plan.timing.ticks[15], plan.timing.ticks[30]]
    assert not plan.warnings
    assert [cue.text for cue in plan_for(source, start=0.7).tracks[0].cues] == ["Bye."]
