"""The options of a job. Each is defined here once, for flags, presets, Python keywords and forms alike."""

import difflib
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from upreel.errors import OptionError
from upreel.formats import Value
from upreel.options.repairs import AUTOMATIC, RepairChoice, Repairs
from upreel.options.spec import OptionSpec, option
from upreel.options.stretches import PartOptions, ShotOptions
from upreel.options.typed import (
    BUILT_IN_INTERPOLATOR,
    Aspect,
    Content,
    Crop,
    Date,
    DiscTitle,
    Files,
    FrameRate,
    Interpolator,
    Margins,
    NameOrPath,
    OutputRate,
    Pairs,
    Seconds,
    Several,
    Split,
    Times,
    Title,
    Tracks,
    UpToOne,
    UpToTwo,
    WholeNumber,
    Word,
)
from upreel.options.values import LONGEST_SIDE, Also, Fit, Lora
from upreel.repairs.registry import REPAIRS, Origin

Container = Literal["mkv", "mp4", "mov", "webm", "mxf", "png", "dpx", "tiff"]
STILL_CONTAINERS: tuple[Container, ...] = ("png", "dpx", "tiff")
Deinterlace = Literal["auto", "off", "field", "frame", "ivtc"]
ColorFix = Literal["none", "adain", "wavelet"]

PLAIN_MODELS = ("lanczos", "bicubic", "nearest")
_LONGEST_SHOWN = 200
_FOUND = "any beside the source, under its name"
OWN_OPTIONS = frozenset(
    {"scale", "height", "fit", "lut", "container", "codec", "crf", "encoder_preset", "encoder_option"}
    | {"bit_depth", "sdr", "strip_metadata", "phone", "archival"}
)
"""The options in which a job's outputs may differ. The rest shape the one pass of the model."""
UNDIVIDED: dict[str, Any] = {"split": "off", "part": (), "blanks": "keep"}
"""For trying a moment of a source, which may happen to be blank."""


def _usual_repair(earlier: dict[str, Any]) -> str:
    """A plain enlargement is what everything else is compared with, so it gets no repair unasked."""
    is_plain = earlier.get("model", "").strip().lower() in PLAIN_MODELS and not earlier.get("pre_model")
    return "off" if is_plain else "auto"


def _until_end(earlier: dict[str, Any]) -> float | None:
    return earlier["end"] - earlier.get("start", 0) if earlier.get("end") else None


def _usual_blanks(earlier: dict[str, Any]) -> str:
    return "drop" if earlier.get("part") or earlier.get("split") in ("events", "recordings") else "keep"


class Options(Value):
    """Everything that decides what a job makes. None leaves the choice to the plan."""

    model: NameOrPath = option(
        "lite", "model", "A name from `models list`, or a checkpoint.", metavar="NAME|FILE", names_file=True
    )
    model_option: Annotated[dict[str, str], Pairs] = option(
        {}, "model", "A setting of the model.", metavar="KEY=VALUE", names_file=True
    )
    lora: Annotated[tuple[Lora, ...], Several] = option(
        (), "model", "A LoRA for the model.", metavar="FILE[:STRENGTH[:CLIP]]", names_file=True
    )
    pre_model: Annotated[tuple[NameOrPath, ...], Several] = option(
        (), "model", "A model to run before it.", metavar="NAME|FILE", names_file=True
    )
    strength: float = option(1.0, "model", "From 0, a plain enlargement, to 1.", ge=0, le=1)
    color_fix: Annotated[ColorFix | None, Word] = option(
        None, "model", "Match the source's colours.", unset="the model's own"
    )
    denoise: UpToOne = option(
        "auto",
        "model",
        "How much noise a built-in model removes. 0 keeps grain, and 0.5 is about what auto does.",
        metavar="auto|0..1",
        examples=["auto", "0", "0.25", "0.75", "1"],
    )
    sharpen: UpToTwo = option(
        "auto",
        "model",
        "How much softness a built-in model undoes. 1 is about what auto does.",
        metavar="auto|0..2",
        examples=["auto", "0", "0.5", "1.5", "2"],
    )
    detail: UpToOne = option(
        "auto",
        "model",
        "From a built-in model's most faithful picture to its most textured. Masters and drawings get 0.",
        metavar="auto|0..1",
        examples=["auto", "0", "0.3", "1"],
    )
    content: Content = option(
        "auto", "model", "Live action or drawn pictures, for which a built-in model has weights of its own."
    )
    grain: UpToOne = option(
        0.0,
        "model",
        "Add fine grain after the model. auto follows the source's, in size and by brightness.",
        metavar="auto|0..1",
        examples=["auto", "0.25", "0.5"],
    )
    allow_changes: bool = option(
        False, "model", "Publish a result even if it is no longer the source's picture, with a review note."
    )
    repeat_tolerance: float = option(
        0.0,
        "model",
        "How far a repeated picture may differ and still be restored once.",
        metavar="LEVELS",
        ge=0,
        le=16,
    )

    repair: Repairs = option(
        _usual_repair,
        "repair",
        f"Mend {', '.join(REPAIRS)}. auto mends {', '.join(AUTOMATIC)} where it finds them.",
        metavar="auto|off|NAME[=STRENGTH],...",
        unset="auto; off for a plain resize",
        examples=[
            "auto",
            "off",
            "auto,shake",
            "auto,fade",
            "auto,shake,fade",
            "auto,clicks,hiss",
            *AUTOMATIC,
        ],
    )
    origin: Annotated[Literal["auto", Origin], Word] = option(
        "auto", "repair", "What it was first recorded on, which decides what auto mends."
    )

    suggest: bool = option(
        False,
        "repair",
        "Give each video the preset and repairs that suit it, where no option says otherwise.",
    )
    shot: Annotated[tuple[ShotOptions, ...], Several] = option(
        (), "repair", "A stretch's own settings, such as start=70,end=85,denoise=0.", metavar="TABLE"
    )

    scale: float | None = option(
        None, "picture", "Enlarge by this.", unset="2; 1 for a 1x model or above 1080p", ge=0.1, le=16
    )
    height: int | None = option(None, "picture", "Or enlarge to this height.", ge=2, le=LONGEST_SIDE)
    fit: Fit | None = option(None, "picture", "Or enlarge to fit this box.", metavar="WxH[:pad|crop]")
    crop: Annotated[Literal["auto"] | Margins | None, Crop] = option(
        None,
        "picture",
        "Cut bars and ragged edges, or these pixels, from the source.",
        metavar="auto|off|L:T:R:B",
        examples=["auto", "off"],
    )
    start: Seconds = option(0.0, "picture", "Begin here, in seconds or H:MM:SS.", metavar="TIME", ge=0)
    end: Seconds | None = option(None, "picture", "Stop here.", metavar="TIME", gt=0)
    duration: Seconds | None = option(
        _until_end, "picture", "Or restore only this much.", metavar="TIME", gt=0
    )
    split: Annotated[Literal["off", "events", "recordings", "chapters"] | tuple[Seconds, ...], Split] = (
        option(
            "off",
            "output",
            "Write a file for each event, recording or chapter, or cut at these times.",
            metavar="events|recordings|chapters|TIME,...",
            examples=["events", "recordings", "chapters"],
        )
    )
    part: Annotated[tuple[PartOptions, ...], Several] = option(
        (), "output", 'Start a file here, as in start=750,date=1994,title="Christmas".', metavar="TABLE"
    )
    blanks: Annotated[Literal["keep", "drop"], Word] = option(
        _usual_blanks,
        "picture",
        "What becomes of snow, blue or black screen, and a frozen picture with no sound.",
        unset="keep; drop if split by events, recordings or parts",
    )
    deinterlace: Annotated[Deinterlace, Word] = option(
        "auto", "picture", "A frame from each field or each pair of fields, or inverse telecine."
    )
    deinterlacer: Annotated[Literal["motion", "bwdif"], Word] = option(
        "motion", "picture", "Follow motion between fields, or use FFmpeg's quicker filter."
    )
    fps: Annotated[str, OutputRate] | None = option(
        None,
        "picture",
        "The output's frame rate. New frames follow the motion.",
        metavar="RATE|Nx",
        unset="as the source",
        examples=["2x", "50", "59.94", "60"],
    )
    slow: Annotated[float, Times] = option(
        1.0, "picture", "Make it this many times as long.", metavar="N", examples=["2", "4"], ge=1, le=100
    )
    interpolator: Annotated[NameOrPath, Interpolator] = option(
        BUILT_IN_INTERPOLATOR,
        "picture",
        "What makes the new frames of --fps and --slow.",
        metavar="built-in|rife|FILE",
        examples=[BUILT_IN_INTERPOLATOR, "rife"],
        names_file=True,
    )
    drop_repeats: bool = option(
        False, "picture", "Drop frames that were repeated to raise a film's frame rate."
    )
    source_fps: FrameRate | None = option(
        None,
        "picture",
        "The source's true frame rate.",
        metavar="RATE",
        unset="as it says; 25 for stills",
        examples=["16", "18", "24"],
    )
    aspect: Aspect | None = option(
        None,
        "picture",
        "The source's true shape.",
        metavar="W:H",
        unset="as it says",
        examples=["4:3", "16:9"],
    )
    lut: NameOrPath | None = option(
        None, "picture", "Convert the colours for viewing.", metavar="FILE.cube", names_file=True
    )

    disc_title: Annotated[Literal["all", "main"] | Annotated[int, Field(ge=1, le=99)], DiscTitle] = option(
        "all", "picture", "Which titles of a DVD to restore.", metavar="all|main|N", examples=["all", "main"]
    )
    companion: Files = option(
        (),
        "picture",
        "A later file of the same recording, or its MOI file.",
        metavar="FILE|off",
        unset="any beside the source",
        names_file=True,
    )

    audio: Files = option((), "output", "Add this sound.", metavar="FILE|off", unset=_FOUND, names_file=True)
    audio_offset: float = option(
        0.0,
        "output",
        "Play the sound this much later, or if negative sooner. It replaces a Broadcast WAV's timecode.",
        metavar="SECONDS",
        ge=-86400,
        le=86400,
    )
    audio_track: Tracks = option(
        (), "output", "Keep only this sound of the source.", metavar="N|LANGUAGE|off", unset="all"
    )
    subtitle_track: Tracks = option(
        (), "output", "Keep only these subtitles of the source.", metavar="N|LANGUAGE|off", unset="all"
    )
    subtitles: Files = option(
        (), "output", "Add these subtitles.", metavar="FILE|off", unset=_FOUND, names_file=True
    )
    chapters: Annotated[Literal["source", "scenes"], Word] = option(
        "source", "output", "Keep the source's chapters, or mark its scenes."
    )
    date: Annotated[str, Date] | None = option(
        None,
        "output",
        "When it was shot, such as 1994-12-25 or 1994, if no camera has said.",
        metavar="DATE",
        unset="from its tags or its name",
    )
    title: Annotated[str, Title] | None = option(
        None, "output", "Its title, which also names the files of --split.", metavar="TEXT"
    )
    also: Annotated[tuple[Also, ...], Several] = option(
        (),
        "output",
        "Write a further output, by this preset.",
        metavar="PRESET",
        examples=["share", "master"],
    )
    report: bool = option(False, "output", "Write checksums and a report of what was done beside the output.")
    container: Annotated[Container | None, Word] = option(
        None, "output", "The kind of file.", unset="the output's extension, or what suits the source"
    )
    codec: Annotated[str | None, Word] = option(
        None,
        "output",
        "h264, hevc, av1, vp9, prores, prores4444, dnxhr, ffv1 or an encoder's name.",
        metavar="NAME",
        examples=["h264", "hevc", "av1", "vp9", "prores", "prores4444", "dnxhr", "ffv1"],
        pattern=r"^[a-z0-9][a-z0-9_.-]*$",
    )
    crf: float | None = option(
        None, "output", "The encoder's quality; lower is better.", unset="transparent", ge=0, le=63
    )
    encoder_preset: Annotated[str | None, Word] = option(
        None,
        "output",
        "The encoder's speed, such as veryfast.",
        metavar="NAME",
        pattern=r"^[a-z0-9_-]+$",
        coerce_numbers_to_str=True,
    )
    encoder_option: Annotated[dict[str, str], Pairs] = option(
        {}, "output", "A setting of the encoder, such as tune=animation.", metavar="KEY=VALUE"
    )
    bit_depth: Annotated[Literal[8, 10] | None, WholeNumber] = option(
        None, "output", "Bits for each sample.", unset="as the source"
    )
    sdr: bool = option(False, "output", "Tone-map HDR to SDR.")
    strip_metadata: bool = option(False, "output", "Remove location and device tags.")
    phone: bool = option(False, "output", "Keep to what any phone plays: at most 1080p, 4:2:0, AAC.")
    archival: bool = option(
        False, "output", "Keep the source's size, pixel shape and colours, in FFV1 with lossless sound."
    )

    tile: int | None = option(
        None, "work", "The side of a tile.", metavar="PIXELS", unset="what fits in memory", ge=16
    )
    segment_seconds: float = option(20.0, "work", "The length of a segment, the unit of retry.", gt=0)
    seed: int = option(0, "work", "For grain, and for models that use noise.", ge=0, lt=2**32)

    @property
    def repairs(self) -> RepairChoice:
        return RepairChoice.parse(self.repair)

    @property
    def stated_origin(self) -> Origin | None:
        return None if self.origin == "auto" else self.origin

    @property
    def retimes(self) -> bool:
        return self.fps is not None or self.slow != 1

    @property
    def splits(self) -> bool:
        return self.split != "off" or bool(self.part)

    def at(self, seconds: float) -> "Options":
        """With the settings of any shot that covers this time of the source. Later ones win."""
        covering = (shot.changes for shot in self.shot if shot.start <= seconds < shot.end)
        return self.filled_in(**{name: value for changes in covering for name, value in changes.items()})

    @property
    def repairs_anywhere(self) -> list[str]:
        """Those that may be made in some shot, whose faults must therefore be measured."""
        choices = [self.repairs, *(RepairChoice.parse(shot.repair) for shot in self.shot if shot.repair)]
        return [name for name in REPAIRS if any(choice.strength(name) for choice in choices)]

    @property
    def slowness(self) -> Fraction:
        return Fraction(self.slow).limit_denominator(1000)

    def output_rate(self, source_rate: Fraction) -> Fraction:
        fps = self.fps or "1x"
        return Fraction(fps[:-1]) * source_rate if fps.endswith("x") else Fraction(fps)

    @property
    def encodes_on_gpu(self) -> bool:
        return any((output.codec or "").endswith("_nvenc") for output in self.outputs())

    @property
    def writes_stills(self) -> bool:
        return self.container in STILL_CONTAINERS

    @property
    def sound_files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(file for file in self.audio if file != "off"))

    @property
    def subtitle_files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(file for file in self.subtitles if file != "off"))

    @property
    def companions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(file for file in self.companion if file != "off"))

    @property
    def sidecars(self) -> tuple[str, ...]:
        """The files that add tracks. A plan names them by their places here."""
        return (*self.sound_files, *self.subtitle_files)

    @property
    def side_files(self) -> tuple[str, ...]:
        """Every file that the job reads beside its source and its weights."""
        luts = (self.lut, *(also.options.get("lut") for also in self.also))
        return tuple(dict.fromkeys([*self.companions, *self.sidecars, *filter(None, luts)]))

    def recorded(self) -> dict[str, Any]:
        """As JSON, those that repeat the job: any that is not at its default, and how it was mended."""
        whole, usual = (options.model_dump(mode="json") for options in (self, Options()))
        return {
            name: value
            for name, value in whole.items()
            if value != usual[name] or name in ("repair", "deinterlacer")
        }

    def filled_in(self, **values: Any) -> "Options":
        """With values that the user did not give, so `model_fields_set` stays as it is."""
        return Options.model_construct(self.model_fields_set, **dict(self) | values)

    def with_side_files(self, moved: Callable[[str], str]) -> "Options":
        """These options with each of `side_files` at another path."""

        def with_lut(also: Also) -> Also:
            lut = also.options.get("lut")
            return also.replace(options=also.options | {"lut": moved(lut)}) if lut else also

        return self.filled_in(
            **{
                name: tuple(file if file == "off" else moved(file) for file in getattr(self, name))
                for name in ("audio", "subtitles", "companion")
            },
            lut=self.lut and moved(self.lut),
            also=tuple(map(with_lut, self.also)),
        )

    def outputs(self) -> list[Self]:
        """The options of each video output alone: the main one, and then those of `also`."""
        others = (Options.model_validate(also.options) for also in self.also)
        own = [
            {"lut": None} if self.archival else {},
            *({name: getattr(other, name) for name in OWN_OPTIONS} for other in others),
        ]
        return [self.replace(**each, also=()) for each in own]

    @field_validator("*", mode="before")
    @classmethod
    def _no_switch_for_a_value(cls, value: Any, info: ValidationInfo) -> Any:
        # pydantic would read `scale = true` as 1.
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError("it takes a value, not true or false")
        return value

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if sum(size is not None for size in (self.scale, self.height, self.fit)) > 1:
            raise ValueError("give only one of scale, height and fit")
        if self.end and self.end <= self.start:
            raise ValueError("the end must come after the start")
        if self.end and self.duration != self.end - self.start:
            raise ValueError("give only one of end and duration")
        if self.archival and self.phone:
            raise ValueError("a master cannot be made for phones too; give --also share for a second output")
        return self


OPTION_SPECS = {name: OptionSpec.of(name, field) for name, field in Options.model_fields.items()}


def parse_options(given: Mapping[str, Any]) -> Options:
    """Check options as a user gave them, naming the first mistake."""
    try:
        return Options.model_validate(given)
    except OverflowError:
        raise OptionError("a number is far too large") from None
    except ValidationError as error:
        mistake = error.errors()[0]
        cause = mistake["msg"].removeprefix("Value error, ")
        if not mistake["loc"]:
            raise OptionError(cause) from None
        key = str(mistake["loc"][0])
        if key not in Options.model_fields:
            close = difflib.get_close_matches(key, Options.model_fields, n=1)
            hint = f"; did you mean {close[0].replace('_', '-')}?" if close else ""
            raise OptionError(f"{key}: there is no such option{hint}") from None
        typed = given[key]
        if key in ("shot", "part") and mistake["loc"][1:]:
            _, place, *fields = mistake["loc"]
            where = " ".join([f"{key} {int(place) + 1}", *map(str, fields[:1])]).replace("_", "-")
            raise OptionError(
                f"{where}: {cause[0].lower()}{cause[1:]}".replace("field required", "is missing")
            ) from None
        if mistake["type"] == "string_pattern_mismatch":
            typed, cause = mistake["input"], "give only a name, with no spaces or other punctuation"
        raise OptionError(
            f"{key.replace('_', '-')} {repr(typed)[:_LONGEST_SHOWN]}: {cause[0].lower()}{cause[1:]}"
        ) from None
