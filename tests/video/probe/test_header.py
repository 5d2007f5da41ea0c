"""What a header, a bitstream or a still says about shape, colour and date is honoured."""

import os
import struct
from datetime import datetime
from fractions import Fraction

import av
import numpy as np
import pytest

from tests.sounds import grey
from tests.video.pipeline import assert_any_range_reads_alike, frames_of, lumas_of, plan_for, restore, warns
from tests.videos import ffmpeg, make_video, write_video
from upreel.plan.picture import Edges
from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.video.probe.recordings import RecordingLog


def with_clean_aperture(mov, width, height, right):
    """A centred window of this size, moved to the right. The index is last in the file, so it can grow."""
    content = bytearray(mov.read_bytes())
    aperture = struct.pack(">I4s8i", 40, b"clap", width, 1, height, 1, right, 1, 0, 1)
    at = content.rindex(b"moov")
    for box in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        at = content.index(box, at)
        struct.pack_into(">I", content, at - 4, int.from_bytes(content[at - 4 : at]) + len(aperture))
    mov.write_bytes(content[: at + 82] + aperture + content[at + 82 :])
    return mov


def test_a_containers_crop_is_cut_before_the_users(tmp_path):
    source = with_clean_aperture(make_video(tmp_path / "a.mov", 2), 80, 56, right=4)
    ffmpeg("-i", source, "-c", "copy", tmp_path / "a.mkv")
    for file in (source, tmp_path / "a.mkv"):
        geometry = plan_for(file).pictures.geometry
        assert (geometry.crop, geometry.output) == (Edges(12, 4, 4, 4), (80, 56))
    assert plan_for(source, crop="2:0:0:6").pictures.geometry.crop == Edges(14, 4, 4, 10)
    master = plan_for(source, archival=True)
    assert master.output_size == (96, 64)
    assert warns(master, "crop in its header")


@pytest.mark.parametrize(("order", "first_row"), [("tff", 0), ("bff", 1)])
def test_hevc_fields_are_woven_and_then_deinterlaced(tmp_path, order, first_row):
    scene = np.random.default_rng(0).integers(60, 200, (4, 40), np.uint8).repeat(16, 0).repeat(8, 1)
    moments = [scene[:, 3 * number :][:, :96] for number in range(24)]
    fields = [moment[(first_row + number) % 2 :: 2] for number, moment in enumerate(moments)]
    settings = {"x265-params": f"log-level=none:lossless=1:interlace={order}:keyint=8"}
    source = write_video(tmp_path / "a.ts", fields, rate=50, codec="libx265", options=settings)
    plan = plan_for(source)
    assert (plan.output_size, plan.frame_count, plan.timing.rate) == ((96, 64), 24, 50)
    assert plan.time_seconds(24) == pytest.approx(0.48)
    for number, luma in enumerate(lumas_of(source)):
        assert np.array_equal(luma[(first_row + number) % 2 :: 2], fields[number])
    assert_any_range_reads_alike(source, plan, step=5)


@pytest.mark.parametrize("siting", ["left", "center", "topleft", "top"])
def test_chroma_is_read_where_it_is_tagged(tmp_path, siting):
    ffmpeg(*grey(0.2), "-c:v", "libx264", "-chroma_sample_location", siting, tmp_path / "a.mp4")
    assert plan_for(tmp_path / "a.mp4").input_format.siting == siting


def test_frames_before_the_first_key_frame_do_not_seem_to_change_shape(shared):
    assert not warns(plan_for(shared / "real/broadcast-pal.ts", duration=1.5), "aspect ratio")


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="FFmpeg counts the cores by their affinity")
def test_an_open_first_group_gives_the_same_frames_on_any_number_of_cores(shared):
    source, cores = shared / "real/broadcast-pal.ts", os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, sorted(cores)[:1])
        plan = plan_for(source, duration=1.2)
        on_one = frames_of(source, plan)
        os.sched_setaffinity(0, sorted(cores)[:2])
        assert np.array_equal(frames_of(source, plan)[0][0], on_one[0][0])
    finally:
        os.sched_setaffinity(0, cores)


def test_a_wrong_shape_and_rate_can_be_corrected(tmp_path):
    source = make_video(tmp_path / "a.mp4", 36, audio=True)
    plan = restore(source, tmp_path / "out.mkv", aspect="16:9", source_fps=18)
    assert (plan.output_size, plan.timing.rate, plan.time_seconds(36)) == ((114, 64), 18, 2)
    assert warns(plan, "lasts 1.4") and warns(plan, "and the picture 2.00 s")
    excerpt = plan_for(source, source_fps="23.976", start=1)
    assert (excerpt.timing.source_frames[0], excerpt.timing.rate) == (24, Fraction(24000, 1001))


def test_dv_gives_its_date_and_a_chapter_for_each_recording(tmp_path):
    dates = ["2003-07-14T15:30:00", "2003-12-25T09:00:05"]
    for date in dates:
        tape = ("-pix_fmt", "yuv420p", "-metadata", f"creation_time={date}Z", tmp_path / "take.dv")
        ffmpeg(*grey(0.24, "720x576", 25), *tape)
        with (tmp_path / "a.dv").open("ab") as file:
            file.write((tmp_path / "take.dv").read_bytes())
    restore(tmp_path / "a.dv", tmp_path / "out.mp4", scale=0.1, chapters="scenes")
    with av.open(tmp_path / "out.mp4") as result:
        chapters = [(float(c["start"] * c["time_base"]), c["metadata"]["title"]) for c in result.chapters()]
        assert (result.metadata["date"], result.metadata["creation_time"][:19]) == (dates[0], dates[0])
    assert chapters == [(0, "2003-07-14 15:30:00"), (0.24, "2003-12-25 09:00:05")]


def test_a_dropout_in_a_cameras_clock_begins_no_recording():
    log = RecordingLog("h264")
    clocks = ["0930:00"] * 25 + ["0930:01"] * 9 + ["1717:17"] + ["0930:01"] * 15 + ["1000:00"] * 9
    for number, clock in enumerate(clocks):
        packet = av.Packet(b"MDPM" + bytes.fromhex(f"02 18 ff 2011 05 19 21 {clock.replace(':', '')}"))
        packet.is_keyframe = True
        log.add(packet, number, number * TICKS_PER_SECOND // 25)
    assert log.found == [(0, datetime(2011, 5, 21, 9, 30)), (50, datetime(2011, 5, 21, 10))]


def test_scene_chapters_are_half_a_minute_apart(tmp_path):
    source = make_video(tmp_path / "a.mkv", 120, rate=1, cuts=[20, 40, 60, 80])
    restore(source, tmp_path / "out.mkv", chapters="scenes")
    with av.open(tmp_path / "out.mkv") as result:
        assert [chapter["start"] * chapter["time_base"] for chapter in result.chapters()] == [0, 40, 80]
