"""Loading pretrained parts by Hugging Face name or from a folder. No remote code is run."""

from typing import Any

from transformers.utils import logging

from common.refusal import Refusal

RANDOM = "random:"


def load(loader: Any, name: str, **options: Any) -> Any:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        return loader.from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise Refusal(
            f"Cannot load {name}: {cause}. Give a model's folder, or a Hugging Face name that this "
            "machine can download."
        ) from error


def load_weights(loader: Any, name: str, **options: Any) -> Any:
    """A model, refused if its checkpoint would leave any weight random."""
    model, report = load(loader, name, output_loading_info=True, **options)
    if missing := sorted(report["missing_keys"]):
        raise Refusal(
            f"{name} has no weights for {missing[0]} and {len(missing) - 1} others. "
            "Use a checkpoint saved by transformers itself."
        )
    return model
