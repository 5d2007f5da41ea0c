"""Nothing outside the served folders is read or written."""

import pytest

from tests.commands import QUICK, files_in, upreel_json
from tests.servers import until
from tests.videos import make_video
from upreel.options import OPTION_SPECS


@pytest.fixture
def secret(tmp_path):
    """A video in a folder whose name starts as the served folder's does."""
    return make_video(tmp_path / "served-not" / "secret.mkv", 2)


@pytest.mark.posix
def test_no_route_takes_a_path_that_leads_outside(site, folder, secret):
    (folder / "link.mkv").symlink_to(secret)
    (folder / "door").symlink_to(secret.parent)
    for path in [
        str(secret),
        f"{folder}/../served-not/secret.mkv",
        f"{folder}/link.mkv",
        f"{folder}/door/secret.mkv",
        f"{secret}.missing",
        f"file://{secret}",
        "memory://secret.mkv",
        "../served-not/secret.mkv",
        "~",
    ]:
        for route in ("/files", "/files/facts", "/files/thumbnail"):
            site.call("GET", route, 403, params={"path": path})
        for route in ("/inspect", "/preview", "/sound", "/outline"):
            site.call("POST", route, 403, path=path)
        site.call("PUT", "/files/stretches", 403, path=path, shot=[], part=[{"start": 0}])
        for route in ("/jobs", "/estimate", "/command"):
            site.call("POST", route, 403, paths=[path])
        for screen in ("/", "/tune"):
            assert site.send("GET", screen, params={"path": path}).status_code == 403
    assert site.send("GET", "/static/%2e%2e/app.py").status_code == 404

    listing = site.call("GET", "/files")
    assert (listing["folders"], [video["name"] for video in listing["videos"]]) == ([], ["a.mkv"])
    assert [job["source"] for job in site.add(folder)["jobs"]] == [str(folder / "a.mkv")]


@pytest.mark.parametrize(("link", "source"), [("reel/2.png", "reel"), ("a.wav", "a.mkv")])
@pytest.mark.posix
def test_a_source_brings_in_no_file_from_outside(site, folder, secret, link, source):
    (folder / "reel").mkdir()
    (folder / "reel" / "1.png").write_bytes(b"a still")
    (folder / link).symlink_to(secret)
    site.call("POST", "/jobs", 403, paths=[str(folder / source)])
    site.call("POST", "/preview", 403, path=str(folder / source))


@pytest.mark.posix
def test_no_option_names_a_file_outside(site, folder, secret, monkeypatch):
    monkeypatch.chdir(secret.parent)
    (folder / "weights").mkdir()
    (folder / "weights" / "link").symlink_to(secret)
    source = str(folder / "a.mkv")
    for spec in [spec for spec in OPTION_SPECS.values() if spec.names_file]:
        for path in (secret, secret.name, "../x", "~/x", "memory://x", folder / "weights"):
            options = {spec.flag: f"file={path}" if "=" in (spec.metavar or "") else str(path)}
            site.call("POST", "/preview", 403, path=source, options=options)
            site.call("POST", "/jobs", 403, paths=[source], options=options)
            site.call("PUT", "/presets/mine", 403, options=options)
    site.call("POST", "/command", 403, paths=[source], options={"lora": f"{secret}:0.5"})
    within = {"lora": f"{source}:0.5", "model_option": "prompt=black/white", "pre_model": ["lite"]}
    site.call("PUT", "/presets/mine", 204, options=within)


def test_only_a_preset_may_set_the_encoders_own_settings(site, folder, home):
    site.call("POST", "/jobs", 403, paths=[str(folder)], options={"encoder-option": "tune=animation"})
    (home / "presets.toml").write_text('[drawn]\nencoder-option = "tune=animation"')
    site.call("POST", "/command", paths=[str(folder)], options={"preset": "drawn"})


def test_every_option_that_takes_a_file_says_so():
    takes_a_file = {name for name, spec in OPTION_SPECS.items() if "FILE" in (spec.metavar or "")}
    assert takes_a_file <= {name for name, spec in OPTION_SPECS.items() if spec.names_file}


@pytest.mark.posix
def test_no_output_is_written_through_a_link(serve, folder, secret, tmp_path):
    make_video(folder / "1994" / "b.mkv", 2)
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "1994").symlink_to(secret.parent)
    (tmp_path / "out" / "a.mkv").symlink_to(secret)
    site = serve(output=tmp_path / "out")
    site.call("POST", "/jobs", 403, paths=[str(folder / "1994")])
    answer = site.call("POST", "/jobs", paths=[str(folder / "a.mkv")], overwrite=True)
    assert answer["jobs"] == [] and "outside" in answer["refusals"][0]
    assert files_in(secret.parent) == ["secret.mkv"]


def test_a_job_from_outside_is_listed_but_its_files_are_not_served(site, secret):
    (job,) = upreel_json("restore", secret, *QUICK)
    assert site.state_of(job) == "done"
    for route in ("download", "report", "thumbnail", "play"):
        site.call("GET", f"/jobs/{job['id']}/{route}", 403)
    site.call("POST", f"/jobs/{job['id']}/moment", 403, seconds=0)
    assert "outside the folders" in site.send("GET", f"/jobs/{job['id']}").text


@pytest.mark.posix
def test_an_output_that_became_a_link_is_not_downloaded(serve, folder, secret):
    site = serve(runs=True)
    (job,) = site.add(folder)["jobs"]
    until(lambda: site.state_of(job) == "done")
    (folder / "a.upreel.mkv").unlink()
    (folder / "a.upreel.mkv").symlink_to(secret)
    site.call("GET", f"/jobs/{job['id']}/download", 403)


@pytest.mark.posix
@pytest.mark.parametrize("link", ["upreel.toml", "a.upreel.toml", "mix.wav"])
def test_an_options_file_brings_in_no_file_from_outside(site, folder, secret, link):
    (folder / link).symlink_to(secret)
    if link == "mix.wav":
        (folder / "upreel.toml").write_text(f'audio = "{link}"')
    site.call("POST", "/jobs", 403, paths=[str(folder / "a.mkv")])
