"""Cards, recordings that span files, and splitting into dated parts."""

import os
import struct
from datetime import UTC, datetime

import av
import numpy as np
import pytest

from tests.commands import QUICK, files_in, refusal, upreel, upreel_json
from tests.needs import run_program
from tests.tapes import TONE, blue, cut_in_two, recording, snow, write_capture, write_clip, write_dv
from tests.videos import read_numbers
from upreel.jobs import publish
from upreel.stages.upscale.tiled_chain import TiledChain

HOME = (
    "--preset",
    "home",
    "--model",
    "nearest",
    "--scale",
    1,
    "--encoder-preset",
    "ultrafast",
    "--repair",
    "off",
)
TAPE = snow(8) + recording(0, 12) + blue(10) + recording(12, 15, 1) + snow(9) + recording(27, 10) + blue(6)
RECORDINGS = [[*range(12)], [*range(12, 27)], [*range(27, 37)]]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def numbers_in(folder):
    return [read_numbers(folder / name) for name in files_in(folder) if name.endswith((".mp4", ".mkv"))]


def tags_of(path):
    with av.open(path) as container:
        return container.metadata


def test_a_capture_gives_a_dated_file_for_each_recording(tmp_path, out):
    tape = write_capture(tmp_path / "box" / "Christmas 1994.mkv", TAPE)
    printed = upreel("restore", tape.parent, "-o", out, *HOME, "--segment-seconds", 0.2, "--report").stdout
    parts = [out / f"1994 Christmas 1994 - 0{number}.mp4" for number in (1, 2, 3)]
    assert printed.splitlines() == [part.as_posix() for part in parts]
    assert numbers_in(out) == RECORDINGS
    assert [datetime.fromtimestamp(part.stat().st_mtime).year for part in parts] == [1994] * 3
    assert tags_of(parts[0])["creation_time"].startswith("1994-01-01T12:00")
    assert upreel_json("verify", out)[0]["files"] == 5


def test_a_split_job_is_skipped_made_again_and_replaced_as_a_whole(tmp_path, out):
    command = ("restore", write_capture(tmp_path / "tape.mkv", TAPE), "-o", out, *QUICK, "--scale", 1)
    upreel(*command, "--split", "events")
    assert "done already" in upreel(*command, "--split", "events").stderr
    (out / "tape - 01.mkv").unlink()
    upreel(*command, "--split", "events")
    assert numbers_in(out) == RECORDINGS
    assert len(upreel_json("status", out / "tape - 02.mkv")) == 2  # A part's path means its jobs.
    assert "no job" in refusal("status", out / "tape - 04.mkv")
    by_time = ("--split", "0:00:01.4", "--blanks", "drop", "--date", "25 Dec 1994")
    assert "exists already" in refusal(*command, *by_time)
    upreel(*command, *by_time, "--overwrite")
    assert files_in(out) == ["1994-12-25 tape - 01.mkv", "1994-12-25 tape - 02.mkv"]
    assert numbers_in(out) == [[*range(17)], [*range(17, 37)]]


def test_publishing_that_stops_between_two_parts_is_finished_by_the_same_command(tmp_path, out, monkeypatch):
    def rename_only_the_first(staged, output):
        if out.exists():
            raise KeyboardInterrupt
        rename(staged, output)

    command = ("restore", write_capture(tmp_path / "tape.mkv", TAPE), "-o", out, *QUICK, "--split", "events")
    rename = publish._rename
    with monkeypatch.context() as patched:
        patched.setattr(publish, "_rename", rename_only_the_first)
        upreel(*command, status=130)
    assert len(files_in(out)) == 1
    upreel(*command)
    assert numbers_in(out) == RECORDINGS


def test_a_part_never_replaces_a_file_of_the_users(tmp_path, out):
    tape = write_capture(tmp_path / "1994 Party.mkv", TAPE[:20])
    command = ("restore", tape, *QUICK, "--split", "events", "--title", "Party")
    assert "which its job reads" in refusal(*command, "-o", tmp_path, "--overwrite")
    out.mkdir()
    (out / tape.name).write_text("mine")
    assert "move it" in refusal(*command, "-o", out)


def test_parts_follow_a_change_of_speed_and_have_further_outputs(tmp_path):
    tape = write_capture(tmp_path / "tape.mkv", TAPE)
    upreel(
        "restore",
        tape,
        *QUICK,
        "--scale",
        1,
        "--split",
        "recordings",
        "--slow",
        2,
        "--fps",
        12.5,
        "--end",
        2,
        "--also",
        "share",
    )
    made = {name: read_numbers(tmp_path / name) for name in files_in(tmp_path) if name != tape.name}
    endings = (".upreel.mkv", ".upreel.share.mp4")
    assert made == {f"tape - 0{n + 1}{ending}": RECORDINGS[n] for n in (0, 1) for ending in endings}


def test_the_model_is_not_run_on_blanks_that_are_kept(tmp_path, out, monkeypatch):
    run, shots = TiledChain.run, []
    monkeypatch.setattr(TiledChain, "run", lambda *given: shots.append(given[2]) or run(*given))
    upreel("restore", write_capture(tmp_path / "tape.mkv", snow(6) + recording(0, 4) + blue(6)), "-o", out)
    assert shots == [6] and len(read_numbers(out / "tape.mkv")) == 16


@pytest.mark.parametrize(("mode", "copies"), [("field", 2), ("frame", 1)])
def test_blanks_that_are_kept_are_deinterlaced_in_their_place(tmp_path, out, mode, copies):
    tape = write_capture(tmp_path / "tape.mkv", blue(6) + recording(1, 4) + blue(6))
    upreel("restore", tape, "-o", out, *QUICK, "--deinterlace", mode, "--segment-seconds", 0.15)
    assert read_numbers(out / "tape.mkv") == np.repeat([*[0] * 6, 1, 2, 3, 4, *[0] * 6], copies).tolist()


def test_a_dv_tape_gives_a_file_for_each_event_with_its_own_date(tmp_path, out):
    tape = write_dv(tmp_path / "tape.dv", "2003-12-25T09:30:00", "2003-12-25T10:45:00", "2004-07-04T18:00:00")
    upreel("restore", tape, "-o", out, *HOME, "--scale", 0.2, "--deinterlace", "off", "--date", 1990)
    assert files_in(out) == ["2003-12-25 tape.mp4", "2004-07-04 tape.mp4"]
    assert list(map(len, numbers_in(out))) == [20, 10]
    dates = run_program("exiftool", "-q", "-s3", "-CreateDate", *sorted(out.iterdir()), text=True)
    assert dates.splitlines() == ["2003:12:25 09:30:00", "2004:07:04 18:00:00"]


@pytest.mark.parametrize("kind", ["MTS", "VOB"])
def test_a_recording_that_spans_files_loses_no_frame_and_no_sound(tmp_path, out, kind):
    folder = tmp_path / ("it's a box" if os.name == "nt" else "it's a | box")
    if kind == "MTS":
        cut_in_two(write_clip(folder / "whole", 0, 40), "00000.MTS", "00001.MTS", unit=6144)
    else:
        whole = write_capture(folder / "whole", recording(0, 40), TONE, "-q:v", 2, "-c:a", "ac3", "-f", "dvd")
        cut_in_two(whole, "VTS_01_1.VOB", "VTS_01_2.VOB", unit=2048)
    result = upreel(
        "restore", *sorted(folder.iterdir()), "-o", out, *QUICK, "--scale", 1, "--segment-seconds", 0.5
    )
    assert numbers_in(out) == [list(range(40))] and "damaged" not in result.stderr
    with av.open(next(out.iterdir())) as container:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    assert len(samples) >= 40 * 1920 and abs(np.diff(samples[1000:-2000], 2)).max() < 0.005


def test_a_cards_clips_are_joined_into_events(tmp_path, out, caplog):
    stream = tmp_path / "box/card/PRIVATE/AVCHD/BDMV/STREAM"
    write_clip(stream / "00000.MTS", 0, 20, "2011 05 21 09 30 15")
    write_clip(stream / "00002.MTS", 20, 20, "2011 05 21 10 00 00")
    write_clip(stream / "00003.MTS", 40, 20, "2011 05 22 01 00 00")
    upreel("restore", tmp_path / "box", "-o", out, *HOME)
    assert files_in(out) == ["card/2011-05-21 00000.mp4", "card/2011-05-22 00003.mp4"]
    assert numbers_in(out) == [[*range(40)], [*range(40, 60)]] and not caplog.text
    late = out / "card/2011-05-22 00003.mp4"
    assert tags_of(late)["date"] == "2011-05-22T01:00:00+02:00"
    assert datetime.fromtimestamp(late.stat().st_mtime, UTC) == datetime(2011, 5, 21, 23, tzinfo=UTC)
    upreel("restore", tmp_path / "box", "-o", tmp_path / "clips", *QUICK, "--scale", 1)
    assert files_in(tmp_path / "clips") == ["card/00000.mkv", "card/00002.mkv", "card/00003.mkv"]


def test_a_moi_file_gives_the_date_and_the_shape(tmp_path, out):
    clip = write_capture(tmp_path / "MOV00A.MOD", recording(0, 10), TONE, "-aspect", "4:3", "-f", "vob")
    moi = struct.pack(">2sIH4BH", b"V6", 272, 2008, 7, 14, 15, 30, 52000).ljust(0x80, b"\0") + b"\x55"
    clip.with_suffix(".MOI").write_bytes(moi.ljust(272, b"\0"))
    upreel("restore", clip, "-o", out, *QUICK, "--height", 90)
    with av.open(out / "MOV00A.mkv") as result:
        assert result.streams.video[0].codec_context.width == 160
        assert result.metadata["creation_time"].startswith("2008-07-14T15:30:52")


def test_a_drop_folder_takes_up_the_rest_of_a_recording_when_it_arrives(tmp_path, out):
    cut_in_two(write_clip(tmp_path / "drop/whole", 0, 40), "00000.MTS", "later", unit=6144)
    scan = ("ingest", tmp_path / "drop", "-o", out, "--local", "--settle", 0, *HOME)
    upreel(*scan)
    (tmp_path / "drop/later").rename(tmp_path / "drop/00001.MTS")
    upreel(*scan)
    assert numbers_in(out) == [list(range(40))] and not upreel(*scan).stdout


def test_real_static_is_all_that_a_real_tape_loses(shared):
    found = upreel_json("inspect", shared / "real/vhs-pan-to-static.mpg", "--blanks", "drop", "--duration", 9)
    # The picture lasts for 79 frames and one field of the next.
    assert [each["kind"] for each in found["blanks"]] == ["snow"] and found["output"]["frames"] == 159
