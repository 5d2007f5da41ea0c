"""The flags that say what a job makes, shared by every command that takes them."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from upreel.options import Options

Command = TypeVar("Command", bound=Callable[..., Any])


def _choice(*words: str) -> click.Choice[str]:
    return click.Choice(words, case_sensitive=False)


# No flag has a default here: one that was not given must not override a preset.
_FLAGS: dict[str, dict[str, Any]] = {
    "--preset": {
        "metavar": "NAME",
        "help": "dvd, vhs, anime, share, lossless or your own. Flags override it.",
    },
    "--model": {
        "metavar": "NAME|FILE",
        "help": "A name from `models list`, or a checkpoint.  [default: lite]",
    },
    "--model-option": {
        "metavar": "KEY=VALUE",
        "multiple": True,
        "help": "A setting of the model. Repeatable.",
    },
    "--lora": {"metavar": "FILE[:STRENGTH]", "multiple": True, "help": "A LoRA for the model. Repeatable."},
    "--pre-model": {
        "metavar": "NAME|FILE",
        "multiple": True,
        "help": "A model to run before it. Repeatable.",
    },
    "--strength": {"type": float, "help": "From 0, a plain enlargement, to 1.  [default: 1]"},
    "--color-fix": {
        "type": _choice("none", "adain", "wavelet"),
        "help": "Match the source's colours.  [default: the model's own]",
    },
    "--repeat-tolerance": {
        "type": float,
        "metavar": "LEVELS",
        "help": "How far a repeated picture may differ and still be restored once.  [default: 0]",
    },
    "--scale": {"type": float, "help": "Enlarge by this.  [default: 2; 1 for a 1x model or above 1080p]"},
    "--height": {"type": int, "help": "Or enlarge to this height."},
    "--fit": {"metavar": "WxH[:pad|crop]", "help": "Or enlarge to fit this box."},
    "--crop": {"metavar": "auto|off|L:T:R:B", "help": "Cut black bars, or these pixels, from the source."},
    "--start": {"metavar": "TIME", "help": "Begin here, in seconds or H:MM:SS."},
    "--duration": {"metavar": "TIME", "help": "Restore only this much."},
    "--deinterlace": {"type": _choice("auto", "off", "field", "ivtc"), "help": "[default: auto]"},
    "--container": {
        "type": _choice("mkv", "mp4", "mov", "webm", "png"),
        "help": "[default: the output's extension, or what suits the source]",
    },
    "--codec": {"metavar": "NAME", "help": "h264, hevc, av1, vp9, prores, ffv1 or an encoder's name."},
    "--crf": {"type": float, "help": "The encoder's quality; lower is better.  [default: transparent]"},
    "--encoder-preset": {"metavar": "NAME", "help": "The encoder's speed, such as veryfast."},
    "--bit-depth": {"type": _choice("8", "10"), "help": "[default: as the source]"},
    "--sdr/--no-sdr": {"default": None, "help": "Tone-map HDR to SDR."},
    "--strip-metadata/--no-strip-metadata": {"default": None, "help": "Remove location and device tags."},
    "--phone/--no-phone": {
        "default": None,
        "help": "Keep to what any phone plays: at most 1080p, 4:2:0, AAC.",
    },
    "--tile": {
        "type": int,
        "metavar": "PIXELS",
        "help": "The side of a tile.  [default: what fits in memory]",
    },
    "--segment-seconds": {"type": float, "help": "The most work that a crash costs.  [default: 20]"},
    "--seed": {"type": int, "help": "For models that use noise.  [default: 0]"},
}


def job_options(*, without: str = "") -> Callable[[Command], Command]:
    """Add the flags to a command, which takes them as keywords and passes them to `read_options`."""

    def decorate(command: Command) -> Command:
        for flag, settings in reversed(_FLAGS.items()):
            if flag != without:
                command = click.option(flag, **settings)(command)
        return command

    return decorate


def device_options(command: Command) -> Command:
    """Add `device` and `gpu_memory`, for commands that run models themselves."""
    command = click.option(
        "--gpu-memory",
        type=click.FloatRange(0, min_open=True),
        metavar="GB",
        help="The most device memory to use.  [default: what is free]",
    )(command)
    return click.option(
        "--device", default="auto", metavar="cpu|cuda:N|mps", help="[default: the best there is]"
    )(command)


def given_options(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Only the flags that the user typed."""
    return {name: value for name, value in flags.items() if value not in (None, ())}


def read_options(flags: Mapping[str, Any]) -> "Options":
    """The options that the flags ask for. A wrong value is a wrong command line, with exit status 2."""
    from upreel.cli.printing import complain
    from upreel.errors import OptionError
    from upreel.presets import resolve_options

    try:
        return resolve_options(given_options(flags))
    except OptionError as error:
        complain(error)
        raise click.exceptions.Exit(2) from None
