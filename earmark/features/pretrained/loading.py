"""Models by Hugging Face name or from a folder. Weights are safetensors, and no code is fetched."""

from typing import Any

import torch
import transformers

from earmark.errors import UserError
from earmark.features.pretrained.names import locate, unloadable

SOUND_LAYERS = 6


def load(auto_class: Any, name: str, **options: Any) -> Any:
    """A model's config, feature extractor, tokeniser or weights."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    place, revision = locate(name)
    try:
        return auto_class.from_pretrained(
            place, revision=revision, trust_remote_code=False, **options
        )
    except Exception as error:  # the hub, safetensors and tokenisers each have their own kinds
        raise unloadable(name, error) from None


def load_weights(auto_class: Any, name: str) -> Any:
    model, info = load(
        auto_class, name, use_safetensors=True, dtype=torch.float32, output_loading_info=True
    )
    # transformers would fill the gaps at random. The mask's embedding serves only in training.
    if missing := sorted(key for key in info["missing_keys"] if "masked_spec_embed" not in key):
        raise UserError(f"The model {name} has no weights for {missing[0]}. Use a whole model.")
    torch.backends.cudnn.allow_tf32 = False
    return model.to("cuda" if torch.cuda.is_available() else "cpu").eval()


def sound_sums(layers: list[torch.Tensor]) -> torch.Tensor:
    """Each layer's [1, frames, width] to sums over frames, of evenly spaced layers from the top."""
    step = max(len(layers) // SOUND_LAYERS, 1)
    return torch.cat([states[0].sum(dim=0) for states in layers[::-step][:SOUND_LAYERS]])
