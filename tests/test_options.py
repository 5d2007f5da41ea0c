import json

import pytest
from click.testing import CliRunner

from upreel.cli import main
from upreel.errors import OptionError
from upreel.options import OPTION_SPECS, Fit, Lora, Options, parse_options
from upreel.presets import BUILT_IN, resolve_options


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        ("fit", "1920X1080:Pad", Fit(width=1920, height=1080, mode="pad")),
        ("crop", "8:0:8:12", (8, 0, 8, 12)),
        ("crop", "Auto", "auto"),
        ("start", "1:02:03.5", 3723.5),
        ("duration", "90", 90),
        ("codec", " H264", "h264"),
        ("encoder_preset", 6, "6"),
        ("bit_depth", "10", 10),
        ("lora", r"C:\loras\a.sft:0.5", (Lora(file=r"C:\loras\a.sft", strength=0.5),)),
        ("lora", ["a:b.sft"], (Lora(file="a:b.sft"),)),
        ("model_option", ["local-range=9"], {"local_range": "9"}),
    ],
)
def test_values_are_read_as_typed_and_survive_storage(name, typed, meant):
    options = parse_options({name: typed})
    assert getattr(options, name) == meant
    assert Options.model_validate_json(options.model_dump_json()) == options


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"scale": 0}, "scale 0"),
        ({"scale": float("nan")}, "scale nan"),
        ({"scale": 2, "height": 720}, "only one of"),
        ({"fit": "big"}, "1920x1080"),
        ({"crop": "8:8"}, "LEFT:TOP:RIGHT:BOTTOM"),
        ({"start": "soon"}, "HOURS:MINUTES:SECONDS"),
        ({"bit_depth": 12}, "8 or 10"),
        ({"model_option": ["fast"]}, "KEY=VALUE"),
        ({"strenght": 1}, "did you mean strength"),
        ({"model_option": ["a=1", "a=2"]}, "a: is given twice"),
        ({"encoder-preset": "slow", "encoder_preset": "fast"}, "encoder-preset: is given twice"),
        ({"preset": "betamax"}, "choose from dvd"),
    ],
)
def test_a_mistake_is_named(given, said):
    with pytest.raises(OptionError, match=said):
        resolve_options(given)


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_preset_changes_something(name):
    assert resolve_options({"preset": name}) != Options()


def test_flags_override_a_preset_and_any_size_replaces_its_size():
    options = resolve_options({"preset": "dvd", "height": 720})
    assert (options.crop, options.fit, options.height) == ("auto", None, 720)


def test_presets_combine_in_order(home):
    (home / "presets.toml").write_text("[large]\nheight = 1440\ncrf = 10")
    options = resolve_options({"preset": ["vhs", "share", "large"]})
    assert (options.repair, options.phone, options.scale, options.height, options.crf) == (
        "auto,tape,hiss",
        True,
        None,
        1440,
        10,
    )


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("restore a --scale 2 --scale=4", "--scale is given twice, as 2 and as 4"),
        ("submit a -o b --output c", "--output is given twice"),
        ("inspect a --sdr --no-sdr", "--sdr and --no-sdr are both given"),
        ("models add a b --purpose x --purpose y", "--purpose is given twice"),
        (
            "restore a --scale 2 --scale 2.0 --preset vhs --preset share --sdr --sdr",
            "a: there is no such file",
        ),
    ],
)
def test_a_flag_with_two_values_is_refused(typed, said):
    assert said in CliRunner().invoke(main, typed.split()).stderr


def test_a_plain_resize_shares_its_pass_with_a_copy():
    assert resolve_options({"model": "lanczos", "deinterlace": "off", "also": "copy"}).outputs()[1].archival


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"deinterlacer": "bwdif"},
        {"repair": "off"},
        {"model": "lanczos", "repair": "auto", "lut": "\udcfc.cube"},
    ],
)
def test_the_recorded_options_repeat_the_job(given):
    options = resolve_options(given)
    recorded = json.loads(json.dumps(options.recorded()))
    assert recorded.items() >= given.items() and resolve_options(recorded) == options


def test_users_add_presets_as_their_editors_save_them(home):
    (home / "presets.toml").write_bytes(b'\xef\xbb\xbf[Tapes]\r\nencoder-preset = "slow"\r\ncrf = 16\r\n')
    options = resolve_options({"preset": "tapes", "crf": 12})
    assert (options.encoder_preset, options.crf) == ("slow", 12)


@pytest.mark.parametrize(
    ("name", "kind", "repeatable"),
    [
        ("sdr", "switch", False),
        ("bit_depth", "choice", False),
        ("scale", "number", False),
        ("duration", "text", False),
        ("crop", "text", False),
        ("lora", "text", True),
        ("model_option", "text", True),
    ],
)
def test_an_option_is_presented_as_its_type_says(name, kind, repeatable):
    assert (OPTION_SPECS[name].kind, OPTION_SPECS[name].repeatable) == (kind, repeatable)


@pytest.mark.parametrize("option", ["also", "codec", "encoder_preset"])
def test_what_is_not_a_name_is_refused_in_plain_words(option):
    with pytest.raises(OptionError, match=r" 'codec=prores': give only a name"):
        resolve_options({option: "codec=prores"})
