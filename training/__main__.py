"""The training command: material in, a checkpoint for `--model` out."""

import json
from itertools import cycle, islice
from pathlib import Path

import click
import torch

from training import pool
from training.examples import Examples
from training.material import gather
from training.run import Run
from training.starting import fresh_network, from_first_design, grown
from upreel.engines.builtin.network import Network, Shape
from upreel.engines.checkpoints import read_tensors
from upreel.errors import OptionError, UpreelError
from upreel.imaging.devices import choose_device, keep_freed_memory

SHAPES = {"lite": Shape(), "fine": Shape(gate_width=64, luma_width=96, luma_layers=10, chroma_width=32)}

_SCALES_IN_TURN = (2, 2, 2, 4)
"""Every scene also teaches scale 1."""
_STEPS_BETWEEN_SAVES = 2000
_TRAINING_SCENES_PER_VALIDATION_SCENE = 20

_EXISTING = click.Path(exists=True, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.argument("material", nargs=-1, required=True, type=_EXISTING)
@click.option(
    "-o", "folder", required=True, type=click.Path(file_okay=False, path_type=Path), help="For the run."
)
@click.option(
    "--size", default="lite", type=click.Choice(SHAPES), help="Runs of both sizes share the scenes."
)
@click.option("--scenes", default=3200, type=click.IntRange(1), help="Each takes about 2 MB of memory.")
@click.option(
    "--steps", default=50_000, type=click.IntRange(1), help="The learning rate falls to 0 over these."
)
@click.option("--learning-rate", default=2e-3, type=click.FloatRange(0), help="At its peak.")
@click.option(
    "--start-from", type=_EXISTING, help="A checkpoint of a built-in model, no larger than this one."
)
@click.option("--seed", default=0, help="The same seed, material and machine give the same weights.")
@click.option("--device", default="auto", help="auto, cpu, cuda:N or mps.")
@click.option("--bfloat16", is_flag=True, help="Much faster on a device that has it.")
def main(
    material: tuple[Path, ...],
    folder: Path,
    size: str,
    scenes: int,
    steps: int,
    learning_rate: float,
    start_from: Path | None,
    seed: int,
    device: str,
    bfloat16: bool,
) -> None:
    """Train a built-in model on MATERIAL: sharp pictures, good footage and fonts, as files or folders.

    Run the same command again to resume.

    \b
    Example:
      python -m training ~/footage -o runs/mine --start-from upreel/engines/builtin/lite.safetensors
      upreel restore tape.mkv --model runs/mine/lite.safetensors
    """
    try:
        torch.manual_seed(seed)
        run = Run(_network(SHAPES[size], start_from), seed, choose_device(device), bfloat16=bfloat16)
        _claim(folder, material, seed)
        _prepare(folder, material, scenes, seed)
        _train(run, folder / f"{size}.safetensors", steps, learning_rate)
    except (UpreelError, OSError) as error:
        raise click.ClickException(str(error)) from error


def _network(shape: Shape, start_from: Path | None) -> Network:
    if start_from is None:
        return fresh_network(shape)
    tensors = read_tensors(start_from)
    try:
        return grown(tensors if "projector.gate.weight" in tensors else from_first_design(tensors), shape)
    except (KeyError, RuntimeError):
        raise OptionError(
            f"{start_from}: is not a built-in model of this size or less; choose another"
        ) from None


def _claim(folder: Path, material: tuple[Path, ...], seed: int) -> None:
    """A folder holds the scenes of one recipe, so that a changed command never trains on another's."""
    recipe = {"material": sorted(str(path.resolve()) for path in material), "seed": seed}
    file = folder / "recipe.json"
    if any(folder.glob("training*/*")) and file.exists() and json.loads(file.read_text()) != recipe:
        raise OptionError(f"{folder}: holds another run, described in {file.name}; give -o a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(recipe, indent=2))


def _prepare(folder: Path, material: tuple[Path, ...], scenes: int, seed: int) -> None:
    click.echo(f"Making {scenes} damaged scenes", err=True)
    training, held_out = gather(material)
    for scale in set(_SCALES_IN_TURN):
        count = -(-scenes * _SCALES_IN_TURN.count(scale) // len(_SCALES_IN_TURN))
        pool.fill(folder / f"training-x{scale}", training, scale, count, seed)
        pool.fill(
            folder / f"validation-x{scale}",
            held_out,
            scale,
            -(-count // _TRAINING_SCENES_PER_VALIDATION_SCENE),
            seed,
        )


def _train(run: Run, checkpoint: Path, steps: int, learning_rate: float) -> None:
    state = checkpoint.with_suffix(".pt")
    if state.exists():
        run.resume(state)
    examples, held_out = (
        {scale: Examples.load(checkpoint.parent / f"{part}-x{scale}") for scale in set(_SCALES_IN_TURN)}
        for part in ("training", "validation")
    )
    for scale in islice(cycle(_SCALES_IN_TURN), run.step, steps):
        run.learn(examples[scale], run.step / steps, learning_rate)
        if run.step % _STEPS_BETWEEN_SAVES == 0 or run.step == steps:
            run.save(state)
            run.export(checkpoint)
            gains = run.validate(held_out[4]) | run.validate(held_out[2])
            listed = ", ".join(f"{name} {gain:+.2f}" for name, gain in sorted(gains.items()))
            click.echo(f"Step {run.step} of {steps}, dB over Lanczos: {listed}", err=True)
    click.echo(checkpoint)


if __name__ == "__main__":
    torch.set_flush_denormal(True)  # The optimiser's fading averages would otherwise slow a CPU to a crawl.
    keep_freed_memory()
    main()
