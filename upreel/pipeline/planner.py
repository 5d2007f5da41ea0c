"""The plan step: the source is read once, and matched with the models that will restore it."""

from collections.abc import Iterator
from pathlib import Path

from upreel.callbacks import OnFrames
from upreel.options import Options
from upreel.pipeline.footage import plan_video
from upreel.pipeline.measure import counting_from, measure_shots
from upreel.pipeline.sound.measure import plan_sound
from upreel.pipeline.sound.player import Player
from upreel.plan.damage import to_mend
from upreel.plan.job import Measurements, Plan, inputs_of, pack_segments
from upreel.plan.video import VideoPlan
from upreel.repairs.registry import PICTURE_REPAIRS, finished_by_restorer
from upreel.stages.finish.interpolate.loading import load_interpolator
from upreel.stages.networks import network_hashes
from upreel.stages.upscale.chain import Chain
from upreel.video.sources.source import Source

# No one would wait for a CPU to run a model of this size, so its segments go to GPU workers only.
_GPU_WEIGHTS_BYTES = 10**9
# Tiles that run in turn keep a segment on disk as float32 RGB. This bounds that file.
_SPOOL_BYTES = 16 * 10**9
_FEWEST_SPOOLED_FRAMES = 64
# A segment costs a seek, a key frame and the repairs' lead-in, and then the model's lead-in and look-ahead.
_FEWEST_TAPERED_FRAMES, _FRAMES_PER_LEAD_IN_FRAME = 120, 20
_LAPTOP_MULTIPLY_ADDS_PER_SECOND = 10**11


def make_plan(
    source: Source, options: Options, chain: Chain, on_frames: OnFrames, cores: int, listens: bool
) -> Plan:
    load_interpolator(options)  # to refuse a wrong checkpoint now
    video = plan_video(source, options, default_scale=2 if chain.enlarges else 1, on_frames=on_frames)
    if listens:
        video = plan_sound(Player.of(source, video, options, on_frames), options, options.repairs.candidates)
    repairs = [name for name in options.repairs_anywhere if name in PICTURE_REPAIRS]
    restores = chain.guided or bool(finished_by_restorer(repairs))
    condition, measured = restores or options.grain == "auto", dict[int, Measurements]()
    for passes, (places, each) in enumerate(inputs_of(video).items(), 1):
        report = counting_from(passes * video.frame_count, on_frames)
        found, conditions = measure_shots(
            source, each, repairs, report, condition=condition, cores=cores, origin=options.stated_origin
        )
        choices = (options.at(video.middle_seconds(shot)).repairs for shot in video.shots)
        damage = tuple(map(to_mend, found, choices))
        measured[places[0]] = Measurements(damage if any(damage) else (), conditions)
    main = measured.pop(0)
    written = video.as_written
    most_frames = written.frame_count
    if chain.feathers and chain.remembers:
        spooled = max(_FEWEST_SPOOLED_FRAMES, _SPOOL_BYTES // (video.restored_size.pixels * 3 * 4))
        most_frames = max(1, spooled * written.frame_count // video.frame_count)
    plan = Plan(
        video=video,
        segments=pack_segments(
            written.frame_count,
            written.time_seconds,
            written.cuts,
            options.segment_seconds,
            most_frames,
            _shortest_segment(chain, written.frame_count / video.frame_count),
            [part.stop for part in video.part_frames],
        ),
        model_name=chain.name,
        weights_sha256=chain.sha256,
        needs_gpu=chain.weights_bytes > _GPU_WEIGHTS_BYTES or options.encodes_on_gpu,
        warnings=(*video.warnings, *_misfits(chain, video, options)),
        damage=main.damage,
        conditions=main.conditions,
        other_inputs=measured,
        invents_detail=any(traits.invents_detail for traits in chain.traits),
    )
    return plan.replace(networks=network_hashes(plan, options))


def _shortest_segment(chain: Chain, outputs_per_frame: float) -> int | None:
    """The fewest output frames that repay starting a segment. None if every join alters the picture."""
    if not all(traits.exact_lead_in for traits in chain.traits):
        return None
    spare = sum(traits.lead_in + traits.delay for traits in chain.traits)
    return round(max(_FEWEST_TAPERED_FRAMES, spare * _FRAMES_PER_LEAD_IN_FRAME) * outputs_per_frame)


def slow_cpu_warning(chain: Chain, video: VideoPlan) -> str | None:
    work = chain.multiply_adds(video.input_format.size, video.restored_size)
    frame_seconds = work / _LAPTOP_MULTIPLY_ADDS_PER_SECOND
    hours = frame_seconds * video.frame_count / 3600
    if frame_seconds <= 1 or hours <= 0.5:
        return None
    return (
        f"{chain.name} is running on a CPU, where this video would take roughly {hours:,.1f} hours; "
        "use a GPU, a smaller size, or --model lite"
    )


def _misfits(chain: Chain, video: VideoPlan, options: Options) -> Iterator[str]:
    amounts = {
        getattr(own, name) for own in (options, *options.shot) for name in ("denoise", "sharpen", "detail")
    }
    if not chain.guided and amounts - {"auto", None}:
        yield f"{Path(options.model).name} does not follow --denoise, --sharpen or --detail; lite and fine do"
    depth = min(video.input_format.bit_depth, video.picture_format.bit_depth)
    for traits in chain.traits:
        if traits.bit_depth < depth:
            yield f"{traits.name} works in {traits.bit_depth} bits, so {depth}-bit levels are rounded"
        if any(output.hdr for output in video.outputs) and not traits.hdr:
            yield f"{traits.name} was not made for HDR; check the result, or tone-map first with --sdr"
        if traits.prompted_shots > 1 and traits.prompted_shots != len(video.shots):
            yield (
                f"there are {traits.prompted_shots} prompts, and the shots number {len(video.shots)}; "
                "`upreel inspect --shots` lists them"
            )
