"""upreel as a user has it: installed outside the checkout, and run as a program.

The environments are kept in the user's cache. A later run only brings them up to date, which takes seconds.
"""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from platformdirs import user_cache_path
from uv import find_uv_bin

from tests.needs import lacking
from tests.platforms.project import EXTRAS, FLOORS, PYTHONS, ROOT

ENVIRONMENTS = user_cache_path("upreel-matrix")

# The stand-in for a console: it starts the program, and outlasts Ctrl-C to pass its exit status on.
_WINDOWS_SHELL = (
    "import signal, subprocess, sys; signal.signal(signal.SIGINT, lambda *_: None); "
    "sys.exit(subprocess.call(sys.argv[1:]))"
)


@dataclass
class Install:
    program: list
    python: list

    def run(self, *arguments, status=0):
        with self.started(*arguments) as process:
            output, errors = process.communicate()
        assert (process.returncode, "Traceback" in errors) == (status, False), errors
        return output

    @contextmanager
    def started(self, *arguments, log=subprocess.PIPE):
        command = list(map(str, [*self.program, *arguments]))
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    signal_all(signal.SIGKILL)


def python_processes():
    """Those that were started with this test's home. Under Wine they are not the test's children."""
    return [
        process
        for process in psutil.process_iter(["name", "environ"])
        if process.info["name"].startswith(("python", "upreel"))
        and (process.info["environ"] or {}).get("UPREEL_HOME") == os.environ["UPREEL_HOME"]
    ]


def signal_all(number):
    """Wine takes SIGINT for a console's Ctrl-C."""
    for process in python_processes():
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def find_python(version):
    """On the PATH or among pyenv's, whose shims answer only for the versions that are switched on."""
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    folders = [*os.get_exec_path(), *map(str, pyenv.glob("versions/*/bin"))]
    return shutil.which(f"python{version}", path=os.pathsep.join(f for f in folders if "shims" not in f))


def build_wheel(folder):
    _uv("build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def with_newest(version, wheel):
    return _from_wheel(version, version, wheel)


def with_lowest(wheel):
    """Exactly each lower bound. A resolver's "lowest" would pass over one that cannot be installed."""
    return _from_wheel("lowest", PYTHONS[0], wheel, *FLOORS)


def from_git(version):
    """As the README has it, so with no extras. It installs the last commit."""
    folder = ENVIRONMENTS / "git"
    where = {"UV_TOOL_DIR": str(folder), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    repository = f"git+{ROOT.as_uri()}"
    _uv("tool", "install", "--reinstall-package=upreel", "--python", _python(version), repository, **where)
    return Install([folder / "bin" / "upreel"], [folder / "upreel" / "bin" / "python"])


def under_wine(wheel, shared):
    """In a virtual environment, whose python.exe is only a launcher, as it is for users of uv and pipx."""
    if "WINDOWS_DIR" not in os.environ:
        lacking("WINDOWS_DIR is not set; run `make test-windows`")
    # Otherwise every command would boot Wine, and then wait for it to shut down.
    prefix = os.environ | {"WINEPREFIX": str(windows_drive().parent), "WINEDLLOVERRIDES": "mscoree=;mshtml="}
    for command in (["wineserver", "-p60"], ["wineboot"]):
        subprocess.run(command, env=prefix, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    base = [shared / "windows" / "python"]
    if not (windows_drive() / "upreel").exists():
        subprocess.run([*base, "-m", "venv", "--system-site-packages", r"C:\upreel"], check=True)
    shell = [*base, "-c", _WINDOWS_SHELL]
    python = [*shell, r"C:\upreel\Scripts\python.exe"]
    subprocess.run([*python, "-m", "pip", "install", "-qI", "--no-deps", "--no-index", wheel], check=True)
    return Install([*shell, r"C:\upreel\Scripts\upreel.exe"], python)


def windows_drive():
    return Path(os.environ["WINDOWS_DIR"], "wine", "drive_c")


def _from_wheel(name, version, wheel, *pins):
    folder = ENVIRONMENTS / name
    update = ["--upgrade", "--reinstall-package=upreel"] if folder.exists() else []
    _uv("venv", "--allow-existing", "--python", _python(version), folder)
    wanted = f"{wheel}[{','.join(EXTRAS)}]"
    _uv("pip", "install", "--python", folder, "--exact", *update, wanted, *pins)
    return Install([folder / "bin" / "upreel"], [folder / "bin" / "python"])


def _python(version):
    return find_python(version) or lacking(f"Python {version} is not installed")


def _uv(*arguments, **environment):
    subprocess.run([find_uv_bin(), "--quiet", *map(str, arguments)], env=os.environ | environment, check=True)
