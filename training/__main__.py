"""The training command: material in, a checkpoint out."""

import json
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import click
import torch
from torch import nn

from training.evaluate import evaluate, table
from training.material import gather
from training.pool import Scenes
from training.recipes import Weights, drawing, dust, estimator, restorer
from training.train import Run
from upreel.engines.checkpoints import read_tensors
from upreel.errors import ModelError, OptionError, UpreelError
from upreel.imaging.devices import choose_device, keep_freed_memory

RECIPES = {
    "lite": restorer.LITE,
    "fine": restorer.FINE,
    "estimator": estimator.ESTIMATOR,
    "drawing": drawing.DRAWING,
    "dust": dust.DUST,
}

_STATE_FORMAT = 4
"""Raised whenever a run's saved state can no longer be resumed."""
_TRAINING_SCENES_PER_HELD_OUT_SCENE = 4
_EXISTING = click.Path(exists=True, path_type=Path)


def _defaults(field: str) -> str:
    return ", ".join(f"{name} {getattr(recipe, field)}" for name, recipe in RECIPES.items())


@click.command(context_settings={"show_default": True})
@click.argument("material", nargs=-1, required=True, type=_EXISTING)
@click.option("--drawn", multiple=True, type=_EXISTING, help="Paintings, and figures with transparency.")
@click.option(
    "-o", "folder", required=True, type=click.Path(file_okay=False, path_type=Path), help="For the run."
)
@click.option(
    "--network",
    "--size",
    "name",
    default="lite",
    type=click.Choice(RECIPES),
    help="Several may share a folder.",
)
@click.option(
    "--scenes",
    type=click.IntRange(1),
    show_default=_defaults("scenes"),
    help="Held in memory, at up to 2 MB each.",
)
@click.option(
    "--steps",
    type=click.IntRange(1),
    show_default=_defaults("steps"),
    help="The learning rate falls to 0 over these.",
)
@click.option(
    "--learning-rate", type=click.FloatRange(0), show_default=_defaults("learning_rate"), help="At its peak."
)
@click.option(
    "--start-from", type=_EXISTING, help="A checkpoint of this network, or of a smaller size of it."
)
@click.option("--evaluate", "evaluated", type=_EXISTING, help="Report on this checkpoint, and train nothing.")
@click.option("--seed", default=0, help="The same seed, material and machine give the same weights.")
@click.option("--device", "device_name", default="auto", help="auto, cpu, cuda:N or mps.")
@click.option("--bfloat16", is_flag=True, help="Much faster on a device that has it.")
@click.option("--compile", "compiles", is_flag=True, help="Faster after a minute, with a C++ compiler.")
@click.option("--workers", default=0, type=click.IntRange(0), help="Further processes that make scenes.")
def main(
    material: tuple[Path, ...],
    drawn: tuple[Path, ...],
    folder: Path,
    name: str,
    start_from: Path | None,
    evaluated: Path | None,
    seed: int,
    device_name: str,
    bfloat16: bool,
    compiles: bool,
    workers: int,
    **overrides: Any,
) -> None:
    """Train a network on MATERIAL: sharp pictures, good footage and fonts, as files or folders.

    Run the same command again to resume.

    \b
    Example:
      python -m training ~/footage -o runs/mine --start-from upreel/engines/restorer/lite.safetensors
      upreel restore tape.mkv --model runs/mine/lite.safetensors
    """
    recipe = RECIPES[name]._replace(**{key: value for key, value in overrides.items() if value is not None})
    try:
        device = choose_device(device_name)
        torch.manual_seed(seed)
        if given := evaluated or start_from:
            network = _from_checkpoint(recipe.load if evaluated else recipe.start, given, name)
        else:
            network = recipe.start(None)
        _claim(folder, (*material, *drawn), seed)
        training, validation = (
            Scenes(recipe, sources, f"{seed} {part}", workers)
            for part, sources in gather(material, drawn).items()
        )
        held_out = list(
            islice(validation.starting_at(0), -(-recipe.scenes // _TRAINING_SCENES_PER_HELD_OUT_SCENE))
        )
        if evaluated:
            click.echo(table(evaluate(recipe, network.to(device), held_out, device)))
            return
        run, checkpoint = (
            Run(recipe, network, device, seed, bfloat16, compiles),
            folder / f"{name}.safetensors",
        )
        for step in run.train(training, checkpoint):
            report = table(evaluate(recipe, network, held_out, device))
            click.echo(f"Step {step} of {recipe.steps}\n{report}", err=True)
        click.echo(checkpoint)
    except (UpreelError, OSError) as error:
        raise click.ClickException(str(error)) from error


def _from_checkpoint(build: Callable[[Weights], nn.Module], checkpoint: Path, name: str) -> nn.Module:
    weights = read_tensors(checkpoint)
    try:
        return build(weights)
    except (LookupError, RuntimeError, ModelError):
        raise OptionError(
            f"{checkpoint}: does not fit {name}; choose another, or another --network"
        ) from None


def _claim(folder: Path, material: tuple[Path, ...], seed: int) -> None:
    """Records what the folder's runs learn from, so that a changed command never resumes them."""
    made_from = {"material": sorted(str(path.resolve()) for path in material), "seed": seed}
    record, file = made_from | {"format": _STATE_FORMAT}, folder / "recipe.json"
    if any(folder.glob("*.pt")) and file.exists() and json.loads(file.read_text()) != record:
        raise OptionError(
            f"{folder}: holds a run with other material, another seed or another version of upreel; "
            "give -o a new folder, and that run's checkpoint to --start-from to go on from it"
        )
    folder.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(record, indent=2))


if __name__ == "__main__":
    torch.set_flush_denormal(True)  # The optimiser's decaying averages would otherwise slow a CPU greatly.
    keep_freed_memory()
    main()
