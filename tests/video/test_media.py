"""Files as people bring them, through the real command, judged by a checker that shares no code with it."""

import json
import os
from pathlib import Path

import pytest

from tests.commands import refusal, upreel
from tests.media_checker import faults_in

CASES_FILE = Path(os.environ.get("UPREEL_TEST_DATA", ""), "media/cases.json")
CASES = json.loads(CASES_FILE.read_text("utf-8")) if CASES_FILE.exists() else {"missing": {}}


@pytest.mark.parametrize("name", CASES)
def test_a_real_file_comes_out_whole_or_is_refused(shared, tmp_path, name):
    case, source = CASES[name], shared / "media" / name
    output = tmp_path / f"out{case['output']}"
    # The default speed of encoding would take most of the suite's time and show nothing more.
    command = (
        "restore",
        source,
        "-o",
        output,
        "--model",
        "lanczos",
        "--scale",
        2,
        "--encoder-preset",
        "ultrafast",
    )
    if case["expect"] == "refuse":
        assert source.name in refusal(*command)
        assert not list(tmp_path.iterdir())
    else:
        said = upreel(*command).stderr
        assert faults_in(shared, source, output, case) == []
        assert "warning" in said or not case.get("warn")
