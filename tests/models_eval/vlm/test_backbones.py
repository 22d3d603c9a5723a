"""The backbones against transformers' own forward pass, on small random instances."""

import numpy as np
import pytest
import torch
import transformers

from common.refusal import Refusal
from models_eval.core.vlm import miniature
from models_eval.core.vlm.backbone import Backbone
from models_eval.core.vlm.features import cached
from models_eval.core.vlm.settings import BackboneSettings
from models_eval.core.vlm.tree import Tree
from tests.support.vlm import FAMILIES, backbone_of

pytestmark = pytest.mark.models


def official_inputs(backbone, family, pixels):
    """What the family's processor gives for two pictures and a question."""
    chat = backbone.family
    picture = "<image>" * 4
    text = chat.opening + picture.join(chat.around_picture) * 2 + "Rate." + chat.closing
    ids = torch.tensor([backbone.encode(text)])
    if family == "smolvlm":
        return {"input_ids": ids, "pixel_values": (2 * pixels - 1)[None]}
    if family == "qwen":
        processor = transformers.Qwen2VLImageProcessor(patch_size=8)
    else:
        processor = transformers.Ovis2_5ImageProcessor(patch_size=8)
    images = processor(list(pixels), do_resize=False, do_rescale=False, return_tensors="pt")
    kinds = (ids == backbone.model.config.image_token_id).int()
    return {"input_ids": ids, "mm_token_type_ids": kinds, **images}


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_a_prompt_gives_the_logits_of_the_official_path(family):
    backbone, pixels = backbone_of(family), torch.rand(2, 3, 32, 32)
    expected = backbone.model(**official_inputs(backbone, family, pixels)).logits[0]
    prompt = backbone.prompt(backbone.look(backbone.trunk(pixels)), "Rate.")
    logits = backbone.logits(Tree(backbone, [prompt]).replay([0], [prompt])[0])
    torch.testing.assert_close(logits, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_a_branch_of_the_tree_equals_a_plain_sequence(family):
    backbone = backbone_of(family, layers=1)
    seen = backbone.look(backbone.trunk(torch.rand(2, 3, 32, 32)))
    prompts = [backbone.prompt(seen, q) for q in ("A?", "Longer?")]
    tree = Tree(backbone, prompts)
    tree.follow(0, [5, 6, 9])
    tree.follow(1, [8])
    tree.advance()
    for row, prompt in enumerate(prompts):
        tree.follow(row, [7, 7])
        node = tree.follow(row, [5, 6, 7])[-1]
        tree.advance()
        plain = Tree(backbone, [prompt])
        plain.follow(0, [5, 6, 7])
        expected = plain.replay([0], [prompt])[0, -1]
        torch.testing.assert_close(tree.latest(row, node), expected, atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(tree.replay([0, 1])[row, node], expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_bf16_leaves_the_patch_embedding_all_ten_bits(family):
    backbone = backbone_of(family, precision="bf16")
    [patcher] = [m for m in backbone.modules() if isinstance(m, torch.nn.Conv2d | torch.nn.Conv3d)]
    outputs = []
    patcher.register_forward_hook(lambda module, inputs, output: outputs.append(output))
    levels = torch.arange(1024) / 1023
    backbone.look(backbone.trunk(levels[:, None, None, None].expand(-1, 3, 16, 16)))
    assert len(outputs[0].reshape(1024, -1)[:, 0].unique()) == 1024
    assert len(levels.bfloat16().unique()) < 1024


def test_a_backbone_loads_from_a_folder(tmp_path):
    miniature.random_model("qwen", torch.float32).save_pretrained(tmp_path)
    miniature.byte_tokenizer().save_pretrained(tmp_path)
    loaded = Backbone(BackboneSettings(str(tmp_path), "fp32", frame_size=32))
    pixels = torch.rand(1, 3, 32, 32)
    torch.testing.assert_close(loaded.look(pixels), backbone_of("qwen").look(pixels))


def test_a_checkpoint_that_lacks_weights_is_refused(tmp_path):
    model = miniature.random_model("qwen", torch.float32)
    weights = {name: w for name, w in model.state_dict().items() if "merger" not in name}
    model.save_pretrained(tmp_path, state_dict=weights)
    with pytest.raises(Refusal, match=r"has no weights for .*merger"):
        Backbone(BackboneSettings(str(tmp_path)))


def test_unusable_backbones_are_refused(tmp_path):
    with pytest.raises(Refusal, match="Cannot load"):
        Backbone(BackboneSettings(str(tmp_path)))
    with pytest.raises(Refusal, match="is a siglip model"):
        backbone_of("siglip")
    with pytest.raises(Refusal, match="multiple of 16"):
        backbone_of("smolvlm", frame_size=40)


def test_features_are_computed_once_for_the_same_pixels_and_layers(tmp_path):
    calls = []

    def double(pixels):
        calls.append(pixels)
        return 2 * pixels

    pixels = torch.rand(2, 3)
    for identity, given in (("a", pixels), ("a", pixels.clone()), ("b", pixels), ("a", pixels / 2)):
        np.testing.assert_array_equal(cached(tmp_path, identity, double, given), 2 * given)
    assert len(calls) == 3
