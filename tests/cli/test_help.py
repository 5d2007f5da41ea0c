import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from tests.commands import upreel, upreel_json
from upreel.cli import main

DOCS = Path(__file__).parents[2] / "docs"


def leaves(group, path=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from leaves(command, (*path, name)) if isinstance(command, click.Group) else [(*path, name)]


@pytest.mark.parametrize("command", list(leaves(main)), ids=" ".join)
def test_every_help_has_an_example(command):
    assert f"upreel {' '.join(command)}" in upreel(*command, "--help").stdout.partition("Example")[2]


@pytest.mark.parametrize(
    ("typed", "offered"), [("upreel res", "restore"), ("upreel restore --deinterlace i", "ivtc")]
)
def test_the_shell_completes_commands_and_values(typed, offered):
    asked = {"_UPREEL_COMPLETE": "bash_complete", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert f"plain,{offered}" in CliRunner().invoke(main, env=asked, prog_name="upreel").stdout.splitlines()


def test_the_command_reference_is_up_to_date():
    fresh = subprocess.check_output([sys.executable, DOCS / "reference.py"], text=True)
    assert fresh == (DOCS / "commands.md").read_text(), "run `make docs`"


def test_the_doctor_names_what_is_wrong_and_checks_the_rest(home, monkeypatch):
    (home / "file").touch()
    monkeypatch.setenv("UPREEL_STORAGE_URL", str(home / "file" / "store"))
    findings = {each["check"]: each for each in upreel_json("doctor", status=1)}
    assert {name for name, each in findings.items() if each["result"] == "failed"} == {"redis", "storage"}
    assert "lite" in findings["models"]["detail"]
    assert "h264" in findings["encoders"]["detail"]
