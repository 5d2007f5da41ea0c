"""Running the command line, in this process or in one of its own."""

import json
import os
import re
import shlex
import subprocess
import sys

from click.testing import CliRunner

from upreel.cli import main

QUICK = ("--model", "nearest", "--codec", "ffv1")
PROGRAM = (sys.executable, "-c", "from upreel.cli import main; main()")


def upreel(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def upreel_json(*arguments, status=0):
    return json.loads(upreel(*arguments, "--json", status=status).stdout)


def refusal(*arguments, status=1):
    """The one line that the command fails with."""
    (line,) = upreel(*arguments, status=status).stderr.splitlines()
    return line


def start_upreel(*arguments):
    return subprocess.Popen(
        [*PROGRAM, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def words_of(command):
    """A command line, split as this system's shell would split it."""
    if os.name == "nt":
        command = re.sub("`(.)", r"\1", command).replace("\\", "/")
    return shlex.split(command)
