"""Writing answers, and the policy-gradient step."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from models_eval.core.hdr_q import hapo
from models_eval.core.hdr_q.config import HapoSettings
from models_eval.core.vlm.answers import Scale
from models_eval.core.vlm.choices import Choices
from models_eval.core.vlm.policy import policy_step
from models_eval.core.vlm.settings import AnswerSettings, PolicySettings
from models_eval.core.vlm.supervised import likelihood_loss
from models_eval.core.vlm.writer import Writer
from tests.support.vlm import FAMILIES, Gradients, backbone_of

pytestmark = pytest.mark.models
SCALE = Scale(-6, 10)
GUIDED = AnswerSettings("", guided=True, tokens=3, temperature=0.8)


def adapted(family="smolvlm", **settings):
    """With LoRA that differs from the reference."""
    torch.manual_seed(0)
    backbone = backbone_of(family, **settings)
    for weight in backbone.lora:
        weight.requires_grad_().data.normal_(0, 0.05)
    return backbone


def hapo_gradients(family, policy, through_prompt=True, terms=None, **settings):
    backbone = adapted(family, **settings)
    seen = torch.randn(3, 1, 2, 2, backbone.width, requires_grad=through_prompt)
    figures = policy_step(
        Writer(backbone, GUIDED, SCALE),
        [lambda index=index: backbone.prompt(seen[index], "Rate.") for index in range(3)],
        lambda scores: -abs(scores - np.array([[-3], [0], [7]])),
        policy,
        Gradients(),
        partial(hapo.extension, terms or HapoSettings(), 0.5),
        [backbone.prompt("Rate.")] * 3,
    )
    weights = [*backbone.lora, seen] if through_prompt else backbone.lora
    return torch.cat([weight.grad.flatten() for weight in weights]), figures


@pytest.mark.parametrize("family", FAMILIES)
def test_sharing_the_prompt_gives_the_same_gradients(family):
    shared, figures = hapo_gradients(family, PolicySettings(micro_batch=2), layers=1)
    apart, others = hapo_gradients(family, PolicySettings(share_prompt=False), layers=1)
    assert shared.norm() > 0.01
    torch.testing.assert_close(shared, apart, atol=1e-5, rtol=1e-3)
    assert figures == pytest.approx(others, abs=1e-4)
    assert figures["reference_kl"] > 0


def test_reusing_the_frozen_layers_and_checkpointing_give_the_same_gradients():
    reused, _ = hapo_gradients("smolvlm", PolicySettings(), through_prompt=False, layers=1)
    whole, _ = hapo_gradients("smolvlm", PolicySettings(), layers=1, checkpointing=True)
    torch.testing.assert_close(reused, whole[: len(reused)], atol=1e-5, rtol=1e-3)


def test_each_of_hapos_switches_changes_the_gradient():
    full, _ = hapo_gradients("smolvlm", PolicySettings())
    for switch in ("contrastive_kl", "dual_entropy", "entropy_weighting"):
        without, _ = hapo_gradients(
            "smolvlm", PolicySettings(), terms=HapoSettings(**{switch: False})
        )
        assert (full - without).norm() > 1e-3, switch


@torch.no_grad()
def test_hapo_pays_for_the_kl_and_charges_for_both_entropies():
    backbone = adapted()
    writer = Writer(backbone, AnswerSettings("", tokens=1), SCALE)
    choices = Choices(writer, writer.sample([backbone.prompt("Rate.")], 1)[1])
    hdr, sdr = [torch.tensor([[0.5, 0.5]]).log()], [torch.tensor([[0.25, 0.75]]).log()]
    added = hapo.extension(HapoSettings(), 0.5, choices, hdr, sdr)
    assert added.bonus.item() == pytest.approx(0.5 * 0.1438 - 0.01 * 0.6931 - 0.05 * 0.5623, 1e-3)
    assert added.weights.item() == pytest.approx(1.3)


def test_a_second_update_is_held_by_the_clip():
    def moved(clip):
        backbone = adapted()
        optimiser = torch.optim.SGD(backbone.lora, 0.3)
        prompts, policy = [lambda: backbone.prompt("Rate.")], PolicySettings(clip=clip, updates=2)
        writer = Writer(backbone, GUIDED, SCALE)
        return policy_step(writer, prompts, lambda scores: scores, policy, Gradients(optimiser))

    assert moved(10)["loss"] < moved(0.01)["loss"] - 0.01


@torch.no_grad()
def test_the_reference_is_the_backbone_without_lora():
    def outputs(backbone):
        return Writer(backbone, GUIDED, SCALE).judge([backbone.prompt("Rate.")])

    backbone = adapted().requires_grad_(False)
    with backbone.as_reference():
        assert outputs(backbone) == outputs(backbone_of("smolvlm"))
    assert outputs(backbone) != outputs(backbone_of("smolvlm"))
    assert not any(weight.requires_grad for weight in backbone.parameters())


@pytest.mark.parametrize("scale", [SCALE, Scale(0, 100, digits=2)])
def test_guided_answers_are_well_formed_and_average_to_the_expected_score(scale):
    backbone = adapted()
    writer = Writer(backbone, AnswerSettings("", guided=True, tokens=0), scale)
    prompts = [backbone.prompt("Rate.")]
    scores = np.array([writer.read(answer).score for answer in writer.sample(prompts, 2000)[1]])
    assert set(scores) <= set(range(scale.low, scale.high + 1))
    assert len(set(scores)) > 12
    assert writer.judge(prompts)[0].score == pytest.approx(scores.mean(), abs=scores.std() / 12)


def test_a_group_can_share_its_reasoning_and_differ_in_its_scores():
    backbone = adapted()
    writer = Writer(backbone, replace(GUIDED, one_reasoning=True), SCALE)
    verdicts = [writer.read(answer) for answer in writer.sample([backbone.prompt("A")] * 2, 8)[1]]
    assert [len({v.reasoning for v in some}) for some in (verdicts[:8], verdicts)] == [1, 2]
    assert len({verdict.score for verdict in verdicts[:8]}) > 2


def test_malformed_answers_are_counted_and_get_no_score():
    backbone = adapted()
    writer, given = Writer(backbone, AnswerSettings("", tokens=6), SCALE), []
    assert writer.judge([backbone.prompt("Rate.")])[0].score is None

    def reward(scores):
        given.append(scores)
        return np.zeros(scores.shape)

    prompts = [lambda: backbone.prompt("Rate.")]
    assert policy_step(writer, prompts, reward, PolicySettings(), Gradients())["malformed"] == 1
    assert np.isnan(given).all()


def test_a_model_taught_the_form_writes_it_freely():
    backbone = adapted()
    weights = [weight.requires_grad_() for weight in backbone.decoder_weights()]
    optimiser, prompts = torch.optim.Adam(weights, 1e-2), lambda: [backbone.prompt(q) for q in "AB"]
    replies = ["<think>Dark</think><answer>-2</answer>", "<think>Fine</think><answer>7</answer>"]
    for _ in range(50):
        likelihood_loss(backbone, prompts(), "", replies).backward()
        Gradients(optimiser).update()
    verdicts = Writer(backbone, AnswerSettings("", tokens=30), SCALE).judge(prompts())
    assert [(v.reasoning, v.score) for v in verdicts] == [("Dark", -2), ("Fine", 7)]
