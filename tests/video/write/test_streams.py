"""Sound, subtitles, chapters, attachments and tags are kept, converted, or given up out loud."""

from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition
from PIL import Image

from tests.video.pipeline import OWN_TAGS, packet_spans, plan_for, restore, warns
from tests.videos import ffmpeg, make_video, write_video
from upreel.video.read.container import OPEN_OPTIONS
from upreel.video.write.metadata.timecode import later_timecode

CUES = "1\n00:00:00,200 --> 00:00:00,700\nOne\n\n2\n00:00:01,500 --> 00:00:02,500\nTwo\n\n"
CUES += "3\n00:00:03,500 --> 00:00:04,500\nThree\n\n4\n00:00:05,000 --> 00:00:05,500\nFour\n"
CHAPTERS = ";FFMETADATA1\n" + "".join(
    f"[CHAPTER]\nTIMEBASE=1/1\nSTART={start}\nEND={end}\ntitle={title}\n"
    for start, end, title in ((0, 1, "Titles"), (1, 3, "Début"), (3, 5, "Middle"), (5, 6, "End"))
)
PHONE_TAGS = {
    "com.apple.quicktime.location.ISO6709": "+51.5007-000.1246/",
    "com.apple.quicktime.model": "Telephone 12",
    "com.android.version": "14",
    "location": "+51.5007-000.1246/",
}


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """Six seconds with some of everything."""
    folder = tmp_path_factory.mktemp("film")
    (folder / "cues.srt").write_text(CUES)
    (folder / "chapters.txt").write_text(CHAPTERS, "utf-8")
    (folder / "font.ttf").write_bytes(b"a font")
    Image.new("RGB", (20, 30), "teal").save(folder / "cover.jpg")
    ffmpeg(
        *("-i", make_video(folder / "plain.mkv", 150, audio=True), "-i", folder / "cues.srt"),
        *("-i", folder / "chapters.txt", "-map_chapters", 2, "-metadata", 'title=A = B; "C"'),
        *("-map", "0:v", "-map", "0:a", "-map", "0:a", "-map", 1, "-map", 1, "-c:v", "copy"),
        *("-c:a:0", "flac", "-c:a:1", "ac3", "-ac:a:1", 6, "-c:s:0", "srt", "-c:s:1", "ass"),
        *("-metadata:s:a:1", "language=deu", "-disposition:a:0", 0, "-disposition:a:1", "default"),
        *("-metadata:s:s:1", "language=fin", "-disposition:s:1", "forced", "-metadata", "DIRECTOR=Someone"),
        *("-attach", folder / "font.ttf", "-metadata:s:t:0", "mimetype=font/ttf"),
        *("-attach", folder / "cover.jpg", "-metadata:s:t:1", "mimetype=image/jpeg", folder / "film.mkv"),
    )
    return folder / "film.mkv"


def codecs(streams):
    return [stream.codec_context.codec.canonical_name for stream in streams]


def cues(path, index=0):
    with av.open(path) as container:
        packets = [p for p in container.demux(subtitles=index) if p.size > 2]
        return [
            (round(float(p.pts * p.time_base), 2), round(float(p.duration * p.time_base), 2)) for p in packets
        ]


def tags_of(path):
    with av.open(path) as container:
        return {key.lower(): value for key, value in container.metadata.items()}


@pytest.mark.parametrize(
    ("container", "audio", "subtitles", "lost"),
    [
        ("mkv", ["flac", "ac3"], ["subrip", "ass"], []),
        ("mp4", ["aac", "ac3"], ["mov_text"] * 2, ["font.ttf", "layout"]),
        ("mov", ["pcm_s24le", "ac3"], ["mov_text"] * 2, ["font.ttf", "cover art", "layout"]),
        ("webm", ["opus"] * 2, ["webvtt"] * 2, ["font.ttf", "cover art", "layout"]),
    ],
)
def test_each_container_keeps_all_it_can_and_names_the_rest(
    tmp_path, film, container, audio, subtitles, lost
):
    output = tmp_path / f"out.{container}"
    plan = restore(film, output, **({"codec": "vp9", "encoder_preset": "8"} if container == "webm" else {}))
    with av.open(output) as result:
        assert (codecs(result.streams.audio), codecs(result.streams.subtitles)) == (audio, subtitles)
        german = result.streams.audio[1]
        assert (german.language, german.disposition) == ("deu", Disposition.default)
        assert german.codec_context.channels == 6
        assert result.streams.subtitles[1].language == "fin"
        assert [chapter["metadata"]["title"] for chapter in result.chapters()] == [
            "Titles",
            "Début",
            "Middle",
            "End",
        ]
        if "cover art" not in lost:
            assert bytes(next(result.demux(video=1))) == (film.parent / "cover.jpg").read_bytes()
    assert cues(output, 1) == pytest.approx(np.array(cues(film, 1)), abs=0.03)
    expected = {"title": 'A = B; "C"', "director": "Someone"} | {k.lower(): v for k, v in OWN_TAGS.items()}
    assert expected.items() <= tags_of(output).items()
    assert all(warns(plan, words) for words in lost)
    assert bool(plan.warnings) == bool(lost)


def test_a_folder_of_stills_says_what_it_leaves_out(film):
    assert warns(
        plan_for(film, container="png"), "audio stream 1, audio stream 2 (deu), subtitle stream 3 and 4 more"
    )


def test_phones_get_aac(film):
    assert [track.encoder for track in plan_for(film, container="mp4", phone=True).tracks[:2]] == [
        "aac",
        "aac",
    ]


@pytest.mark.parametrize("container", ["mkv", "mp4"])
def test_an_excerpt_cuts_the_other_streams_to_match(tmp_path, film, container):
    plan = restore(film, output := tmp_path / f"out.{container}", start=2, duration=2)
    late = round(plan.timing.skipped_seconds - 2, 2)
    assert cues(output) == pytest.approx(np.array([(0, 0.5 - late), (1.5 - late, 0.5 + late)]), abs=0.03)
    for index in range(2):
        sound = packet_spans(output, "audio", index)
        assert (sound[0][0], sound[-1][1]) == pytest.approx((0, 2), abs=0.1)
    with av.open(output) as result:
        marks = {c["metadata"]["title"]: float(c["start"] * c["time_base"]) for c in result.chapters()}
        assert result.duration / av.time_base == pytest.approx(2, abs=0.1)
    assert marks == pytest.approx({"Début": 0, "Middle": 1}, abs=0.05)


@pytest.mark.parametrize("container", ["mkv", "mp4"])
def test_an_excerpt_may_hold_no_subtitles(tmp_path, film, container):
    plan = restore(film, tmp_path / f"out.{container}", start=2.6, duration=0.4)
    assert plan.frame_count == 10


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.vob", "pcm_dvd", 48000),
        ("a.m2ts", "pcm_bluray", 48000),
        ("a.avi", "adpcm_ms", 11025),
        ("a.mov", "pcm_mulaw", 8000),
        ("a.flv", "libmp3lame", 11025),
    ],
)
@pytest.mark.parametrize("container", ["mkv", "mp4"])
def test_unusual_sound_is_converted(tmp_path, film, name, codec, rate, container):
    ffmpeg(
        "-i",
        film,
        "-map",
        "0:0",
        "-map",
        "0:1",
        "-t",
        2,
        "-c:a",
        codec,
        "-ar",
        rate,
        "-ac",
        2,
        tmp_path / name,
    )
    restore(tmp_path / name, output := tmp_path / f"out.{container}")
    assert packet_spans(output, "audio")[-1][1] == pytest.approx(2, abs=0.15)


def test_mp4_has_its_index_first_and_the_hevc_tag_that_apple_wants(tmp_path):
    restore(make_video(tmp_path / "a.mkv", 3), tmp_path / "out.mp4", codec="hevc")
    content = (tmp_path / "out.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"hvc1") < content.index(b"mdat")


@pytest.mark.parametrize("container", ["mkv", "mp4", "mov"])
@pytest.mark.parametrize("strip", [False, True])
def test_location_and_device_tags_go_only_when_asked(tmp_path, container, strip):
    tags = PHONE_TAGS | {"title": "Holiday", "creation_time": "2020-05-06T07:08:09.000000Z"}
    arguments = [word for pair in tags.items() for word in ("-metadata", "=".join(pair))]
    plain = make_video(tmp_path / "plain.mp4", audio=True)
    ffmpeg("-i", plain, "-c", "copy", "-movflags", "use_metadata_tags", *arguments, tmp_path / "a.mov")
    restore(tmp_path / "a.mov", output := tmp_path / f"out.{container}", strip_metadata=strip)
    found = tags_of(output)
    assert (found["title"], found["creation_time"][:19]) == ("Holiday", "2020-05-06T07:08:09")
    assert {key.lower() in found for key in PHONE_TAGS} == {not strip}
    assert (b"Telephone" in output.read_bytes(), b"51.5007" in output.read_bytes()) == (not strip, not strip)


NTSC = Fraction(30000, 1001)


@pytest.mark.parametrize(
    ("timecode", "seconds", "source_rate", "rate", "expected"),
    [
        ("01:00:00:10", 61, 25, 25, "01:01:01:10"),
        ("01:00:00:20", 0, 25, 50, "01:00:00:40"),
        ("00:00:59;29", 1 / NTSC, NTSC, NTSC, "00:01:00;02"),
        ("00:09:59;29", 1 / NTSC, NTSC, NTSC, "00:10:00;00"),
        ("00:21:00;02", 0, NTSC, 2 * NTSC, "00:21:00;04"),
    ],
)
def test_a_timecode_follows_the_start_and_the_rate(timecode, seconds, source_rate, rate, expected):
    assert later_timecode(timecode, seconds, source_rate, rate) == expected


def test_a_stream_that_begins_too_late_to_be_listed_is_warned_of(tmp_path, monkeypatch):
    monkeypatch.setitem(OPEN_OPTIONS, "probesize", "20000")
    snow = write_video(
        tmp_path / "a.mkv", np.random.default_rng(0).integers(0, 255, (150, 64, 96)), codec="ffv1"
    )
    ffmpeg("-i", snow, "-itsoffset", 2, "-f", "lavfi", "-i", "sine=d=0.2", "-q:v", 2, tmp_path / "a.vob")
    plan = restore(tmp_path / "a.vob", tmp_path / "out.mkv", encoder_preset="ultrafast")
    assert plan.frame_count == 150
    assert warns(plan, "begin only far into the file")


def test_a_discs_subtitles_are_told_the_size_they_were_drawn_for(tmp_path, shared):
    rip, disc = shared / "media/made/dvd_subtitles.mkv", tmp_path / "disc.vob"
    ffmpeg("-i", rip, "-map", "0:v", "-map", "0:s", "-s", "1280x720", "-c:s", "copy", "-f", "dvd", disc)
    restore(disc, output := tmp_path / "out.mkv", scale=0.25)
    with av.open(output) as result:
        assert b"size: 1280x720" in result.streams.subtitles[0].codec_context.extradata
    assert packet_spans(output, "subtitles")[0][0] == pytest.approx(
        packet_spans(rip, "subtitles")[0][0], abs=0.05
    )
