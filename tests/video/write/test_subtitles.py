"""Subtitles come out in UTF-8 and at their own times, however they were saved."""

import struct
import sys

import av
import pytest

from tests.sounds import grey, make_sound, pitches_at
from tests.video.pipeline import ignore, lines_of, packet_spans, plan_for, restore, warns
from tests.videos import ffmpeg, make_video
from upreel.errors import SourceError, VerificationError
from upreel.video.charsets import as_utf8, guess_charset
from upreel.video.sources.kinds import source_at
from upreel.video.sources.source import TrackFiles
from upreel.video.write.verify import verify

LINES = {
    "cp1252": "Déjà vu, café noir",
    "cp1251": "Съешь же ещё этих мягких французских булок, да выпей чаю",
    "cp1250": "Zażółć gęślą jaźń. Właśnie wróciłem, proszę się nie śpieszyć, będę później. Cześć, żółw! " * 2,
    "cp932": "こんにちは、世界。今日はとてもいい天気ですね。",
}


@pytest.mark.parametrize("charset", LINES)
def test_a_legacy_character_set_is_told_from_the_text(charset):
    text = LINES[charset].encode(charset)
    assert text.decode(guess_charset(text, None)) == LINES[charset]


def test_a_tracks_language_settles_a_short_text():
    assert guess_charset("Dzień".encode("cp1250"), "pol") == "cp1250"


@pytest.mark.parametrize(
    ("name", "language"), [("Let.It.Be", None), ("Let.It.Be.hi", "hin"), ("let.it.be.sr-Latn.forced", "srp")]
)
def test_a_language_is_read_from_what_follows_the_sources_name(tmp_path, name, language):
    ffmpeg(*grey(1), source := tmp_path / "Let.It.Be.mkv")
    (subtitles := tmp_path / f"{name}.srt").write_text("1\n00:00:00,100 --> 00:00:00,400\nHello\n")
    assert [track.language for track in plan_for(source, subtitles=[str(subtitles)]).tracks] == [language]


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


@pytest.mark.parametrize("charset", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1251"])
def test_a_subtitle_file_is_read_as_editors_save_it(tmp_path, charset):
    cues = f"1\r\n00:00:00,600 --> 00:00:00,900\r\n{LINES['cp1251']}\r\n\r\n"
    (file := tmp_path / "a.ru.forced.srt").write_bytes(cues.encode(charset))
    restore(make_video(tmp_path / "a.ts", 25), output := tmp_path / "out.mkv", subtitles=file, start=0.2)
    assert lines_of(output) == [(0.4, LINES["cp1251"])]
    with av.open(output) as result:
        [stream] = result.streams.subtitles
        assert (stream.language, stream.disposition.name) == ("rus", "forced")


@pytest.mark.parametrize(
    "parts",
    [
        [("Café, señor\n", "utf-8"), ("© 2004 Subs", "cp1252")],
        [("Déjà vu ", "utf-8"), ("©", "cp1252")],
        [(LINES["cp932"] + "\n", "utf-8"), ("© Résumé", "cp1252")],
        [("Café\n", "utf-8"), (LINES["cp1252"] * 3, "cp1252")],
        [("", "utf-8-sig"), (LINES["cp1252"] * 2, "cp1252")],
        [("一\n" + "我们今天晚上去看电影，你想不想一起来？\n" * 9 + "谢\n", "gb18030")],  # noqa: RUF001
    ],
)
def test_each_part_of_a_text_keeps_its_own_characters(parts):
    text = b"".join(part.encode(charset) for part, charset in parts)
    assert as_utf8(text, guess_charset(text, None)).decode() == "".join(part for part, _ in parts)


def subrip(path, *cues):
    def clock(seconds):
        minutes = int(seconds / 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds - 60 * minutes:06.3f}".replace(".", ",")

    path.write_text("".join(f"1\n{clock(start)} --> {clock(end)}\n{text}\n\n" for start, end, text in cues))
    return path


@pytest.mark.parametrize("container", ["mp4", "mov"])
def test_lines_keep_their_times_after_a_long_pause(tmp_path, container):
    ffmpeg(*grey(5400, rate="1/600"), "-c:v", "ffv1", source := tmp_path / "a.mkv")
    file = subrip(tmp_path / "a.srt", (120, 123, "One"), (3000, 3003, "Two"), (3060, 3063, "Three"))
    restore(source, output := tmp_path / f"out.{container}", subtitles=file)
    assert lines_of(output) == [(120, "One"), (3000, "Two"), (3060, "Three")]


@pytest.mark.parametrize("suffix", ["srt", "ass"])
def test_lines_that_overlap_are_shown_together_in_mp4(tmp_path, suffix):
    ffmpeg(
        "-i", subrip(tmp_path / "b.srt", (0.2, 1.6, "A, a"), (0.6, 1, "B")), file := tmp_path / f"a.{suffix}"
    )
    restore(make_video(tmp_path / "a.mkv", 50), output := tmp_path / "out.mp4", subtitles=file)
    assert [(time, text.partition("\0")[0]) for time, text in lines_of(output)] == [
        (0.2, "A, a"),
        (0.6, "A, a\nB"),
        (1, "A, a"),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.sub", b"{1}{1}25\n{5}{10}Caf\xe9\n{15}{20}B\n"),
        ("a.sbv", b"0:00:00.200,0:00:00.400\nCaf\xe9\n\n0:00:00.600,0:00:00.800\nB\n"),
        ("a.srt", b"1\n0:00:00,200 --> 0:00:00,400\nCaf\xc3\xa9\0\n\n2\n0:00:00,600 --> 0:00:00,800\nB\n"),
    ],
)
def test_no_line_is_lost_to_a_byte_that_ffmpeg_cannot_read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    restore(make_video(tmp_path / "a.mkv", 25), output := tmp_path / "out.mkv", subtitles=tmp_path / name)
    assert lines_of(output) == [(0.2, "Café"), (0.6, "B")]


@pytest.mark.parametrize(
    ("sample", "lines"),
    [
        (b"\0\x08Caf\xe9 ol\xe9", [(0.2, "Café olé")]),
        (b"\0\x08" + "Olé".encode("utf-16"), [(0.2, "Olé")]),
        (b"\xff" * 10, []),
        (b"\0\0\0\0\0\x08free", []),
    ],
)
def test_timed_text_is_recoded_and_a_damaged_or_blank_sample_is_passed_over(tmp_path, sample, lines):
    file = subrip(tmp_path / "a.srt", (0.2, 0.6, "12345678"), (1, 1.5, "B"))
    ffmpeg(*grey(2), "-i", file, "-c:s", "mov_text", source := tmp_path / "a.mp4")
    source.write_bytes(source.read_bytes().replace(b"\0\x0812345678", sample))
    restore(source, tmp_path / "out.mkv")
    assert lines_of(tmp_path / "out.mkv") == [*lines, (1, "B")]


def test_a_blank_cue_does_not_hide_those_that_it_overlaps(tmp_path):
    file = subrip(tmp_path / "a.srt", (0.1, 0.9, " "), (0.2, 0.6, "A"), (0.4, 0.5, " "))
    restore(make_video(tmp_path / "a.mkv", 25), output := tmp_path / "out.mp4", subtitles=file)
    assert lines_of(output) == [(0.2, "A")]


@pytest.mark.parametrize("rate", ["", "{1}{1}25\n"])
def test_microdvd_that_is_read_at_another_rate_is_warned_of(tmp_path, rate):
    (file := tmp_path / "a.sub").write_text(rate + "{5}{10}A\n{11}{12}B\n{15}{20}C\n")
    assert warns(plan_for(make_video(tmp_path / "a.mkv", 25), subtitles=file), "{1}{1}25") == (not rate)


def test_a_last_line_that_ends_before_it_starts_is_still_shown(tmp_path):
    file = subrip(tmp_path / "a.srt", (1, 0.5, "Bye"))
    restore(make_video(tmp_path / "a.mkv", 50), output := tmp_path / "out.mp4", subtitles=file)
    assert (lines_of(output), packet_spans(output, "subtitles")[-1]) == ([(1, "Bye")], (1, 2))


@pytest.mark.parametrize("muxed", [False, True])
@pytest.mark.parametrize("container", ["mkv", "mp4"])
def test_absurd_cues_neither_stop_nor_stretch_the_job(tmp_path, container, muxed):
    far, huge = 500 * 3600, (1.2, 1.3, "x" * 2**20)
    cues = [(0.5, 0.2, "Reversed"), (1, 1.1, "Plain"), huge, (1.5, far, "Endless"), (far, far - 1, "Far")]
    source, file = (
        make_video(tmp_path / "a.mkv", 50),
        subrip(tmp_path / "a.srt", *[(-5, -3, "Early")] * (not muxed), *cues),
    )
    if muxed:
        ffmpeg("-i", source, "-i", file, "-c", "copy", source := tmp_path / "b.mkv")
    plan = restore(source, output := tmp_path / f"out.{container}", subtitles="off" if muxed else file)
    assert [line for line in lines_of(output) if len(line[1]) < 99] == [
        (0.5, "Reversed"),
        (1, "Plain"),
        (1.5, "Endless"),
    ]
    assert packet_spans(output, "subtitles")[-1][1] == pytest.approx(2)
    assert warns(plan, "will be cut at its end")
    assert warns(plan, "cannot be converted") == (container == "mp4")


def test_subtitles_past_the_limit_are_left_out_if_found_and_refused_if_named(tmp_path):
    source = make_video(tmp_path / "a.mkv", 2)
    for name in ("a.srt", "b.srt"):
        (tmp_path / name).write_text("1\n00:00:00,000 --> 00:00:01,000\nHi\n\n" * 250_001)
    assert warns(
        plan_for(source, subtitles=tmp_path / "a.srt"), "a.srt will be left out: it is past the limit"
    )
    with pytest.raises(SourceError, match="past the limit"):
        plan_for(source, subtitles=tmp_path / "b.srt")


@pytest.mark.parametrize(
    ("spoil", "seconds"),
    [("setts=ts=TS+200*N", "1.00"), (r"noise=drop=eq(n\,0)", "0.20"), ("setts=duration=DURATION/2", "0.60")],
)
def test_subtitles_at_other_times_fail_verification(tmp_path, spoil, seconds):
    source, file = (
        make_video(tmp_path / "a.mkv", 50),
        subrip(tmp_path / "a.srt", (0.2, 0.6, "A"), (1, 1.5, "B")),
    )
    plan = restore(source, tmp_path / "good.mkv", subtitles=file)
    ffmpeg("-i", tmp_path / "good.mkv", "-c", "copy", "-bsf:s", spoil, tmp_path / "bad.mkv")
    with pytest.raises(VerificationError, match=f"differ at {seconds} s"):
        verify(tmp_path / "bad.mkv", plan, TrackFiles(source_at(source), (file,)), ignore)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems' names are always Unicode")
def test_a_source_and_its_sidecars_may_have_names_that_are_not_utf8(tmp_path):
    source = make_video(tmp_path / "a.mkv", 25).rename(tmp_path / "M\udcfcnchen.mkv")
    sound, file = (
        make_sound(source.with_suffix(".wav"), [440, 880]),
        subrip(source.with_suffix(".srt"), (0.2, 0.6, "A")),
    )
    plan = restore(source, output := tmp_path / "out.mkv", audio=sound, subtitles=file)
    assert (lines_of(output), pitches_at(output, [0.2])) == ([(0.2, "A")], [440])
    assert warns(plan, "M\ufffdnchen.wav")


def test_blu_ray_subtitles_follow_a_crop_and_keep_their_kind(tmp_path):
    def display_set(seconds, *segments):
        times = struct.pack(">II", round(seconds * 90000), 0)
        return b"".join(b"PG" + times + struct.pack(">BH", kind, len(body)) + body for kind, body in segments)

    def composition(*objects):
        return 0x16, struct.pack(">HHBHBBBB", 96, 64, 0x10, 0, 0x80, 0, 0, len(objects)) + b"".join(objects)

    rows = bytes([0, 0x80 | 20, 1, 0, 0]) * 6
    shown = [
        composition(struct.pack(">HBBHH", 0, 0, 0, 30, 56)),
        (0x17, struct.pack(">BBHHHH", 1, 0, 30, 56, 20, 6)),
        (0x14, bytes([0, 0, 1, 235, 128, 128, 255])),
        (0x15, struct.pack(">HBBxHHH", 0, 0, 0xC0, len(rows) + 4, 20, 6) + rows),
    ]
    sup = tmp_path / "lines.sup"
    sup.write_bytes(display_set(0.1, *shown, (0x80, b"")) + display_set(0.3, composition(), (0x80, b"")))
    restore(make_video(tmp_path / "a.mkv"), tmp_path / "out.mkv", crop="8:10:8:10", subtitles=str(sup))
    with av.open(tmp_path / "out.mkv") as result:
        first, _ = (packet for packet in result.demux(subtitles=0) if packet.size)
        (line,) = first.decode()
        assert (line.x, line.y, line.width, line.height) == (22, 38, 20, 6)
        assert struct.unpack_from(">HH", bytes(first), 3) == (80, 44) and first.pts == 100
