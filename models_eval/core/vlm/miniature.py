"""Small random instances of the real classes, for presets and tests that download nothing."""

from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from common.refusal import Refusal

_SPECIAL = [
    *("<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>", "<image>"),
    *("<fake_token_around_image>", "<global-img>", "<end_of_utterance>"),
]
_WORDS = ["<think>", "</think>", "<answer>", "</answer>", "User:", "Assistant:", "B has"]
_TOWER = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}


def byte_tokenizer() -> Any:
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({byte: i for i, byte in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(_SPECIAL)
    tokenizer.add_tokens(_WORDS)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<|im_end|>")


def random_model(family: str, dtype: torch.dtype) -> Any:
    """The same weights on every call, so they stand in for a download."""
    tokenizer = byte_tokenizer()
    token = tokenizer.convert_tokens_to_ids
    text = {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0}
    decoder = text | {
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "initializer_range": 0.1,
    }
    tower = _TOWER | {"patch_size": 8, "image_size": 32}
    if family == "smolvlm":
        kind = transformers.Idefics3ForConditionalGeneration
        options = {
            "text_config": decoder | {"model_type": "llama"},
            "vision_config": tower,
            "scale_factor": 2,
            "initializer_range": 0.1,
            "pad_token_id": 0,
        }
    elif family == "qwen":
        kind = transformers.Qwen2_5_VLForConditionalGeneration
        rope = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [2, 3, 3]}
        options = {
            "text_config": decoder | {"rope_parameters": rope},
            "vision_config": {
                "depth": 2,
                "hidden_size": 32,
                "intermediate_size": 64,
                "num_heads": 2,
                "out_hidden_size": 64,
                "patch_size": 8,
                "window_size": 16,
                "fullatt_block_indexes": [1],
            },
            "vision_start_token_id": token("<|vision_start|>"),
            "vision_end_token_id": token("<|vision_end|>"),
        }
    elif family == "ovis":
        kind = transformers.Ovis2_5ForConditionalGeneration
        options = {
            "text_config": decoder | {"model_type": "qwen3", "head_dim": 16},
            "vision_config": tower | {"vocab_size": 64, "window_size": 16},
            "image_start_token_id": token("<|vision_start|>"),
            "image_end_token_id": token("<|vision_end|>"),
        }
    elif family == "siglip":
        kind = transformers.SiglipModel
        options = {"text_config": _TOWER | text, "vision_config": tower}
    else:
        raise Refusal(f"There is no random:{family}. Choose smolvlm, qwen, ovis or siglip.")
    if family != "siglip":
        options["image_token_id"] = token("<image>")
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        model = kind(kind.config_class(**options))
    for weight in model.parameters():  # `to` would round the rotary frequencies too.
        weight.data = weight.data.to(dtype)
    return model
