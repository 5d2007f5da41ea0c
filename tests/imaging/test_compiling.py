"""The cache of loops never fails a job or changes its result, and Numba's private parts are contained."""

import errno
import re
import runpy
import shutil
import subprocess
import tomllib
from pathlib import Path

import numba
import numpy as np
import pytest
from packaging.requirements import Requirement

import upreel
from tests.commands import PROGRAM
from tests.videos import make_video, read_planes
from upreel.imaging.loops import internals
from upreel.imaging.loops.compiling import inlined
from upreel.imaging.loops.vectors import WIDTH, load, middle_lane

PACKAGE = Path(upreel.__file__).parent


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A folder of loops, of which one uses a constant from another file."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    shutil.copy(internals.__file__, tmp_path)
    (tmp_path / "shared.py").write_text("STEP = 1")
    (tmp_path / "loop.py").write_text("def advance(x): return x + STEP")
    return tmp_path


def fresh_loop(folder):
    """The loop as a new process would have it."""
    names = runpy.run_path(folder / "shared.py") | {"__name__": __name__}
    exec(compile((folder / "loop.py").read_text(), folder / "loop.py", "exec"), names)
    loop = numba.njit(names["advance"])
    runpy.run_path(folder / "internals.py")["cache_on_disk"](loop)
    return loop


def cached_files(folder):
    return [file for file in (folder / "cache").rglob("*") if file.is_file()]


def test_each_signature_is_compiled_once(folder):
    first, second = fresh_loop(folder), fresh_loop(folder)
    assert (first(1), first(0.5), second(0.5), second(1)) == (2, 1.5, 1.5, 2)
    assert len(second.stats.cache_hits) == 2 and not second.stats.cache_misses


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:999] + bytes(512) + content[999 + 512 :],
    ],
    ids=["empty", "cut short", "a sector of zeros"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(folder, damage):
    fresh_loop(folder)(1)
    (file,) = cached_files(folder)
    file.write_bytes(damage(file.read_bytes()))
    second, third = fresh_loop(folder), fresh_loop(folder)
    assert second(1) == third(1) == 2
    assert second.stats.cache_misses and third.stats.cache_hits


def test_a_change_to_a_shared_file_takes_effect_and_leaves_nothing_behind(folder):
    assert fresh_loop(folder)(1) == 2
    (folder / "shared.py").write_text("STEP = 5")
    assert fresh_loop(folder)(1) == 6
    assert len(cached_files(folder)) == 1


def test_a_full_disk_neither_fails_a_loop_nor_revives_old_code(folder, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    fresh_loop(folder)(1)
    (folder / "shared.py").write_text("STEP = 5")
    monkeypatch.setattr(Path, "write_bytes", refuse)
    assert fresh_loop(folder)(1) == fresh_loop(folder)(1) == 6


def test_a_cache_folder_that_becomes_unusable_is_done_without(folder):
    loop = fresh_loop(folder)
    shutil.rmtree(folder / "cache")
    (folder / "cache").touch()
    assert loop(1) == 2


def test_loops_run_with_no_folder_to_write_to(folder, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    (folder / "cache").touch()
    assert fresh_loop(folder)(1) == 2


def test_the_job_that_compiles_the_loops_gives_the_same_frames_as_one_that_loads_them(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    source, outputs = make_video(tmp_path / "in.mkv", frames=24), [tmp_path / "1.mkv", tmp_path / "2.mkv"]
    for output in outputs:
        subprocess.run([*PROGRAM, "restore", source, "-o", output, "--codec", "ffv1"], check=True)
        assert cached_files(tmp_path)
    for ours, theirs in zip(*map(read_planes, outputs), strict=True):
        assert all(map(np.array_equal, ours, theirs))


@pytest.mark.skipif("+fma" not in internals.CPU_FEATURES, reason="this processor may not fuse products")
def test_a_product_is_fused_only_with_the_sum_that_it_is_written_in():
    @inlined
    def square(vector):
        return vector * vector

    @inlined
    def errors(row):
        vector = load(row, (0,))
        return middle_lane(vector * vector + -(1 + 2**-11)), middle_lane(square(vector) + -(1 + 2**-11))

    assert errors(np.full(WIDTH, 1 + 2**-12, np.float32)) == (2**-24, 0)


def test_loops_import_only_what_the_cache_watches():
    sources = "".join(file.read_text() for file in Path(internals.__file__).parent.glob("*.py"))
    assert not re.findall(r"(?:from|import) upreel(?!\.imaging\.loops\b).*", sources)


def test_only_one_module_imports_numbas_private_parts():
    users = [file for file in PACKAGE.rglob("*.py") if "numba.core" in file.read_text("utf-8")]
    assert users == [Path(internals.__file__)]


@pytest.mark.parametrize(
    ("library", "version"),
    [("numba", "0.69"), ("llvmlite", "0.51"), ("torch", "2.11")],
    ids=["untried Numba", "untried llvmlite", "torch with no bicubic sampling on Apple GPUs"],
)
def test_an_unfit_release_is_not_installed(library, version):
    project = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text("utf-8"))["project"]
    (required,) = (each for each in map(Requirement, project["dependencies"]) if each.name == library)
    assert version not in required.specifier
