"""The kinds of source, and what a new kind has to supply."""

import pytest

from tests.video.pipeline import OWN_TAGS, ignore, plan_for, write_segments
from tests.videos import ffmpeg, make_video
from upreel.errors import OptionError
from upreel.options import parse_options
from upreel.pipeline.footage import plan_video
from upreel.video.read.container import MediaFile
from upreel.video.reader import read_frames
from upreel.video.sources.file import VideoFile
from upreel.video.sources.kinds import source_at
from upreel.video.sources.source import TrackFiles
from upreel.video.write.assemble import assemble
from upreel.video.write.verify import verify


def test_a_source_lists_its_files_and_says_what_it_claims(tmp_path):
    video, folder = make_video(tmp_path / "a.mkv", 5), tmp_path / "reel"
    folder.mkdir()
    ffmpeg("-i", video, folder / "%d.png")
    (folder / "notes.txt").touch()
    (folder / ".DS_Store").touch()
    file, stills = source_at(video), source_at(folder)
    assert file.files() == [video]
    assert [each.name for each in stills.files()] == [*(f"{n}.png" for n in range(1, 6)), "notes.txt"]
    assert file.claims()[:2] == stills.claims()[:2] == pytest.approx((0.2, 5))


class Pointer(VideoFile):
    """A kind whose path is not what is demuxed: a text file that names a video."""

    def __str__(self):
        return f"the video that {self.path.name} names"

    @property
    def media(self):
        return MediaFile(self.path.with_name(self.path.read_text()))


def test_a_new_kind_is_read_muxed_and_named_only_through_its_own_class(tmp_path):
    video, output = tmp_path / "a.mkv", tmp_path / "out.mkv"
    ffmpeg("-i", make_video(tmp_path / "mute.mkv", 5), "-f", "lavfi", "-i", "sine=d=0.2", video)
    (tmp_path / "pointer").write_text(video.name)
    source = Pointer(tmp_path / "pointer")
    plan = plan_video(source, parse_options({"container": "mkv"}), default_scale=1, on_frames=ignore)
    assert plan == plan_for(video) and len(plan.tracks) == 1
    assert len(list(read_frames(source, plan, 2, 5))) == 3
    assemble(TrackFiles(source), plan, write_segments(video, plan, tmp_path), output, OWN_TAGS, ignore)
    assert any("sound" in check for check in verify(output, plan, TrackFiles(source), ignore))
    with pytest.raises(OptionError, match=r"^the video that pointer names: that crop"):
        plan_video(source, parse_options({"container": "mkv", "crop": "999:0:0:0"}), on_frames=ignore)


@pytest.mark.parametrize(
    ("kind", "most_decoded"), [("short groups", 3 * 6), ("one group", 84), ("stills", 3)]
)
def test_frames_far_apart_are_sought_only_where_that_saves_decoding(
    tmp_path, monkeypatch, kind, most_decoded
):
    path = make_video(tmp_path / "a.mkv", 90, gop=250 if kind == "one group" else 6)
    if kind == "stills":
        (tmp_path / "reel").mkdir()
        ffmpeg("-i", path, (path := tmp_path / "reel") / "%d.png")
    plan, source, decoded = plan_for(path), source_at(path), []
    everything, frames_from = list(read_frames(source, plan, 0, 90)), type(source).frames_from

    def counted(source, decode_plan, first):
        decoded.extend(range(decode_plan.starts_for(first), first))
        for frame in frames_from(source, decode_plan, first):
            decoded.append(frame)
            yield frame

    monkeypatch.setattr(type(source), "frames_from", counted)
    sampled = plan.replace(timing=plan.timing.only([range(at, at + 1) for at in (3, 43, 83)]))
    for frame, whole in zip(read_frames(source, sampled, 0, 3), everything[3::40], strict=True):
        assert (frame[0] == whole[0]).all()
    assert len(decoded) <= most_decoded
