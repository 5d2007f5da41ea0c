"""Listing, examining, downloading and naming models."""

from collections.abc import Sequence
from typing import Any

from upreel.models import resolve, user_models
from upreel.options import parse_options

ModelFacts = dict[str, Any]
"""What is known of a model. The keys depend on its family, and on whether its weights are here."""


def list_models() -> list[ModelFacts]:
    return [resolve.facts(entry, {}) for entry in resolve.entries()]


def model_names() -> list[str]:
    """What `--model` can be given by name."""
    return [entry.name for entry in resolve.restorers()]


def describe_model(model: str, model_options: Sequence[str]) -> ModelFacts:
    """Weights that are on this machine are loaded and measured. Nothing is downloaded."""
    options = _parsed(model_options)
    found, entry = resolve.find(model), resolve.named(model)
    facts = resolve.facts(entry, options) if entry else {"path": str(found)}
    if facts.get("state") == resolve.NOT_DOWNLOADED:
        return facts
    from upreel.engines.describe import describe_network

    return facts | describe_network(resolve.reference(found), options)


def pull_models(names: Sequence[str], model_options: Sequence[str]) -> list[str]:
    """Download whatever is missing or damaged. Returns the paths of all the models' files."""
    options = _parsed(model_options)
    found = [resolve.check_model(name, options) for name in names]
    return [str(path) for model in found for path in resolve.pull(model)]


def add_model(name: str, source: str, *, sha256: str | None, purpose: str, licence: str) -> ModelFacts:
    return resolve.facts(user_models.add(name, source, sha256=sha256, purpose=purpose, licence=licence), {})


def _parsed(model_options: Sequence[str]) -> dict[str, str]:
    return parse_options({"model_option": model_options}).model_option
