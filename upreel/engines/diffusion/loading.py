"""Loading a Stable Diffusion checkpoint, with the parts that its model options add or replace."""

from pathlib import Path

from upreel.engines.checkpoints import read_tensors
from upreel.engines.diffusion.configs import Config, read_configs
from upreel.engines.diffusion.engine import DiffusionEngine
from upreel.engines.diffusion.networks import load_text_encoder, load_unet, load_vae, major_version
from upreel.engines.diffusion.recipes import Img2Img, OneStep, Recipe, merge_osediff_adapter
from upreel.engines.diffusion.text import TextEncoder, read_embedding
from upreel.engines.protocol import Loaded
from upreel.engines.strict_checkpoint import Checkpoint
from upreel.models.diffusion_options import CLIP_MERGES, OSEDIFF_ADAPTER, Img2ImgOptions, tokenizer_downloads
from upreel.models.prompts import embedding_files
from upreel.models.resolve import Model

_ADVICE = "download it again or, for networks of another size, give --model-option config=FOLDER"


def load(model: Model, files: list[Path]) -> Loaded:
    options, published = model.options, {path.name: path for path in model.published.paths}
    file = _read(model.source if isinstance(model.source, Path) else files[0])
    version = major_version(file)
    configs = read_configs(version, options.config)
    unet = load_unet(file, configs.unet)
    vae = load_vae(_read(options.vae) if options.vae else file, configs.vae)
    clip = load_text_encoder(_read(options.clip) if options.clip else file, configs.text_encoder)

    recipe: Recipe = OneStep()
    if adapter := published.get(OSEDIFF_ADAPTER.name) or options.adapter:
        merge_osediff_adapter(adapter, unet, vae)
    else:
        recipe = _img2img(options, configs.scheduler)

    prompts = [prompt for positive in options.shot_prompts() for prompt in recipe.prompts(positive)]
    used = {phrase.text for prompt in prompts for phrase in prompt if phrase.is_embedding}
    available = embedding_files(options.embeddings)
    embeddings = {name: read_embedding(available[name], clip.config.hidden_size) for name in sorted(used)}
    tokenizer = published[CLIP_MERGES.name] if tokenizer_downloads(options) else options.config / "tokenizer"

    engine = DiffusionEngine(unet, vae, TextEncoder(clip, tokenizer, version, embeddings), recipe, options)
    # The adapter and the tokenizer that are downloaded are pinned, so they need not join the hash.
    return Loaded.of(engine, model.local_files or files[:1], recipe.name)


def _read(path: Path) -> Checkpoint:
    return Checkpoint(path, read_tensors(path), _ADVICE)


def _img2img(options: Img2ImgOptions, schedule: Config) -> Img2Img:
    return Img2Img(
        schedule | ({"prediction_type": options.prediction} if options.prediction else {}),
        options.steps,
        int(options.steps * options.noise),
        options.guidance,
        options.parsed("negative_prompt"),
    )
