"""The training command: material in, a checkpoint for `--model` out."""

import json
from pathlib import Path

import click
import torch

from training import pool
from training.examples import Examples
from training.material import gather
from training.run import Run
from upreel.engines.checkpoints import read_tensors
from upreel.engines.lite.engine import load_network
from upreel.errors import OptionError, UpreelError
from upreel.imaging.devices import choose_device

_STEPS_BETWEEN_SAVES = 1000
_TRAINING_SCENES_PER_VALIDATION_SCENE = 10

_EXISTING = click.Path(exists=True, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.argument("material", nargs=-1, required=True, type=_EXISTING)
@click.option(
    "-o", "folder", required=True, type=click.Path(file_okay=False, path_type=Path), help="For the run."
)
@click.option("--scale", default=2, type=click.IntRange(1, 4), help="What the model enlarges by.")
@click.option(
    "--scenes", default=1600, type=click.IntRange(1), help="Each takes about 1.5 MB of memory at x2."
)
@click.option(
    "--steps", default=50_000, type=click.IntRange(1), help="The learning rate falls to 0 over these."
)
@click.option("--start-from", type=_EXISTING, help="A lite checkpoint of any scale.")
@click.option("--seed", default=0, help="The same seed, material and machine give the same weights.")
@click.option("--device", default="auto", help="auto, cpu, cuda:N or mps.")
def main(
    material: tuple[Path, ...],
    folder: Path,
    scale: int,
    scenes: int,
    steps: int,
    start_from: Path | None,
    seed: int,
    device: str,
) -> None:
    """Train lite on MATERIAL: sharp pictures, good footage and fonts, as files or folders.

    Run the same command again to resume.

    \b
    Example:
      python -m training ~/footage -o runs/mine --start-from upreel/engines/lite/x2.safetensors
      upreel restore tape.mkv --model runs/mine/x2.safetensors
    """
    try:
        start = load_network(read_tensors(start_from)) if start_from else None
        run = Run(scale, seed, choose_device(device), start)
        _claim(folder, material, scale, seed, start_from)
        _prepare(folder, material, scale, scenes, seed)
        _train(run, folder, steps)
    except (UpreelError, OSError) as error:
        raise click.ClickException(str(error)) from error


def _claim(folder: Path, material: tuple[Path, ...], scale: int, seed: int, start_from: Path | None) -> None:
    """A folder holds one run, so that a changed command never resumes another run's state."""
    recipe = {
        "material": sorted(str(path.resolve()) for path in material),
        "scale": scale,
        "seed": seed,
        "start_from": start_from and str(start_from.resolve()),
    }
    file = folder / "recipe.json"
    if any(folder.glob("training/*")) and file.exists() and json.loads(file.read_text()) != recipe:
        raise OptionError(f"{folder}: holds another run, described in {file.name}; give -o a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(recipe, indent=2))


def _prepare(folder: Path, material: tuple[Path, ...], scale: int, scenes: int, seed: int) -> None:
    click.echo(f"Making {scenes} damaged scenes", err=True)
    training, held_out = gather(material)
    pool.fill(folder / "training", training, scale, scenes, seed)
    pool.fill(
        folder / "validation", held_out, scale, -(-scenes // _TRAINING_SCENES_PER_VALIDATION_SCENE), seed
    )


def _train(run: Run, folder: Path, steps: int) -> None:
    shape = run.network.shape
    state, checkpoint = folder / "state.pt", folder / f"x{shape.scale}.safetensors"
    if state.exists():
        run.resume(state)
    examples, held_out = (Examples.load(folder / part, shape.depth) for part in ("training", "validation"))
    while run.step < steps:
        run.learn(examples, run.step / steps)
        if run.step % _STEPS_BETWEEN_SAVES == 0 or run.step == steps:
            run.save(state)
            gains = ", ".join(f"{name} {gain:+.2f}" for name, gain in run.validate(held_out).items())
            click.echo(f"Step {run.step} of {steps}, dB over Lanczos: {gains}", err=True)
    run.export(checkpoint)
    click.echo(checkpoint)


if __name__ == "__main__":
    torch.set_flush_denormal(True)  # the optimiser's fading averages would otherwise slow a CPU to a crawl
    main()
