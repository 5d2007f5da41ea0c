"""Paths and URLs, and telling a lost share from a deleted file."""

import hashlib
import os
from dataclasses import replace

import pytest
import s3fs

from tests.needs import posix_names
from upreel.errors import OptionError, UnreachableError
from upreel.storage.files import buckets, paths
from upreel.storage.files.mounts import Mount


@pytest.fixture(params=["folder", "bucket"])
def root(request, tmp_path):
    return str(tmp_path / "root") if request.param == "folder" else request.getfixturevalue("s3")


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("redis://:secret@host:6379/0", "redis://:***@host:6379/0"),
        ("no postgresql://me:se@c/r:et@host/name here", "no postgresql://me:***@host/name here"),
        (
            "postgresql://host/name?user=me&password=secret&a=b",
            "postgresql://host/name?user=me&password=***&a=b",
        ),
        ("https://host/a.mp4?X-Amz-Signature=secret", "https://host/a.mp4?***"),
        ("https://host/my film.mp4?e=1&hmac=a.b/c: refused", "https://host/my film.mp4?***: refused"),
        ("https://token@host/a.mp4", "https://***@host/a.mp4"),
        ("s3://bucket/me@home/12:30.mp4", "s3://bucket/me@home/12:30.mp4"),
        ("/films/what?key=value.mp4", "/films/what?key=value.mp4"),
    ],
)
def test_passwords_are_hidden_and_nothing_else(words, shown):
    assert paths.redact(words) == shown


@pytest.mark.parametrize("name", ["[1] #%20é.mkv", "films.zip", *posix_names("what? *.mkv", "a::b.mkv")])
def test_a_file_goes_there_and_back_whatever_its_name(root, tmp_path, name):
    content, path = os.urandom(200_000), paths.below(root, name)
    (tmp_path / "file").write_bytes(content)
    paths.copy(str(tmp_path / "file"), path)
    assert list(paths.files_below(root)) == [name]
    assert paths.stat(path).size == len(content)
    assert paths.sha256(path) == hashlib.sha256(content).hexdigest()
    assert paths.fingerprint(path) == paths.fingerprint(str(tmp_path / "file"))
    paths.remove(path)
    assert not paths.exists(path)
    for look in (paths.stat, paths.sha256):
        with pytest.raises(FileNotFoundError):
            look(path)


def test_a_folder_of_stills_is_one_place_and_its_hidden_files_do_not_count(root, tmp_path):
    (tmp_path / "stills").mkdir()
    for name in ("1.png", "2.png", ".DS_Store"):
        (tmp_path / "stills" / name).write_text("abc")
    paths.copy(str(tmp_path / "stills"), f"{root}/stills")
    assert paths.stat(f"{root}/stills").size == 6
    assert paths.sha256(f"{root}/stills") == paths.sha256(str(tmp_path / "stills"))


def test_an_interrupted_upload_leaves_no_object(s3, tmp_path):
    (tmp_path / "file").write_text("abc")

    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        paths.copy(str(tmp_path / "file"), f"{s3}/file", interrupt)
    assert not paths.exists(f"{s3}/file")


def test_an_unknown_kind_of_url_is_refused():
    with pytest.raises(OptionError, match="cannot be opened"):
        paths.exists("nonsense://a/b")


def test_a_share_is_lost_when_its_folder_is_gone_or_a_bare_one_stands_in(tmp_path):
    share = tmp_path / "share"
    share.mkdir()
    mount = Mount.at(share / "not" / "made" / "yet")
    mount.check()
    share.rename(tmp_path / "away")
    with pytest.raises(UnreachableError, match="cannot be reached"):
        mount.check()
    share.mkdir()
    with pytest.raises(UnreachableError, match="an empty folder"):
        mount.check()
    (share / "film.mkv").touch()
    mount.check()
    with pytest.raises(UnreachableError, match="not mounted"):
        replace(mount, mount_point=mount.folder).check()


@pytest.mark.parametrize(("size", "changed_byte"), [(3_000_000, 1_234_567), (9_000_000, 0), (9_000_000, -1)])
def test_a_fingerprint_sees_any_change_to_a_small_file_and_the_ends_of_a_large_one(
    tmp_path, size, changed_byte
):
    content, file = bytearray(size), tmp_path / "file"
    file.write_bytes(content)
    before = paths.fingerprint(str(file))
    content[changed_byte] = 1
    file.write_bytes(content)
    assert paths.fingerprint(str(file)) != before


@pytest.mark.parametrize("same_times", [False, True])
def test_stills_of_one_size_that_are_renumbered_have_changed(tmp_path, same_times):
    def scan(order):
        for number, picture in enumerate(order):
            (tmp_path / f"{number}.dpx").write_text("same" if not same_times else f"{picture:4}")
            os.utime(tmp_path / f"{number}.dpx", (0, 0 if same_times else picture))
        return paths.stat(str(tmp_path))

    before = scan(range(10))
    assert scan(range(10)) == before != scan(reversed(range(10)))
    assert replace(before, listing=None) == before  # as release 0.1 recorded it


def test_the_parts_of_an_upload_grow_with_it_and_those_of_a_killed_one_are_dropped(s3):
    assert all(size / buckets.part_bytes(size) <= 10_000 for size in (1, 600 * 10**9, 5 * 10**12))
    filesystem, bucket = s3fs.S3FileSystem(), s3.removeprefix("s3://")
    for key in ("a.mkv", "a.mkv.other"):
        filesystem.call_s3("create_multipart_upload", Bucket=bucket, Key=key)
    paths.check_writable(f"{s3}/b.mkv")
    buckets.abort_uploads(f"{s3}/a.mkv")
    assert [upload["Key"] for upload in filesystem.list_multipart_uploads(bucket)] == ["a.mkv.other"]
    assert paths.files_below(s3) == {}


def test_flushing_keeps_a_last_byte_that_windows_takes_for_the_end_of_a_text(tmp_path):
    (file := tmp_path / "segment").write_bytes(b"\r\n\x1a")
    paths.flush(tmp_path)
    assert file.read_bytes() == b"\r\n\x1a"
