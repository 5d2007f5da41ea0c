"""Earlier outputs that turn up among the sources of a later command."""

from tests.commands import QUICK, files_in, upreel
from tests.videos import make_video


def test_a_folder_of_outputs_is_copied_elsewhere_and_never_left_out_in_silence(tmp_path, caplog):
    source = make_video(tmp_path / "a.mkv", frames=2)
    upreel("restore", source, "-o", tmp_path / "masters", *QUICK)
    assert (
        "left out, as upreel's own output"
        in upreel("restore", tmp_path / "masters", *QUICK).stderr + caplog.text
    )
    upreel("restore", tmp_path / "masters", "-o", tmp_path / "copies", *QUICK)
    assert files_in(tmp_path) == ["a.mkv", "copies/a.mkv", "masters/a.mkv"]
