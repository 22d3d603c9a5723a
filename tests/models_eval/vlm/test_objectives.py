"""Each loss against an example worked by hand, and the slips that the papers' formulas invite."""

import math

import pytest
import torch
from torch import tensor

from models_eval.core.hdr_q import objectives as hapo
from models_eval.core.vlm import miniature
from models_eval.core.vlm import objectives as grpo
from models_eval.core.vlm.calibration import Calibration

pytestmark = pytest.mark.models


def close(actual, expected):
    torch.testing.assert_close(actual, tensor(expected), atol=1e-3, rtol=1e-4)


def test_advantages_are_standardised_in_each_group_and_zero_when_it_agrees():
    rewards = tensor([[1.0, 3.0], [10.0, 0.0], [2.0, 2.0]])
    close(grpo.group_advantages(rewards), [[-1.0, 1], [1, -1], [0, 0]])


def test_the_ratio_is_clipped_only_where_that_lowers_the_gain():
    ratios, advantages = tensor([1.5, 1.5, 0.5, 0.5]), tensor([2.0, -2, 2, -2])
    close(grpo.clipped_surrogate(ratios.log(), torch.zeros(4), advantages, 0.2), [2.4, -3, 1, -1.6])


def test_the_reference_kl_estimates_the_true_one():
    policy, reference = tensor([0.5, 0.5]), tensor([0.25, 0.75])
    estimates = grpo.reference_kl(policy.log(), reference.log())
    close(estimates, [0.1931, 0.0945])
    close(policy @ estimates, 0.5 * math.log(2) + 0.5 * math.log(2 / 3))


def test_entropy_has_its_minus_sign_and_ignores_barred_tokens():
    close(grpo.entropy(tensor([0.0, 0, 0, 0, -1e9]).log_softmax(-1)), math.log(4))


def test_sums_over_tokens_are_divided_by_each_answers_length():
    values, mask = tensor([[2.0, 4, math.nan], [3, 3, 3]]), tensor([[1, 1, 0], [1, 1, 1]]).bool()
    close(grpo.answer_mean(values, mask), [3.0, 3.0])


def test_the_sigmoid_loss_by_hand():
    # With scale 2 and bias -1, a match has the logit 1 and the other pair -1.
    loss = hapo.sigmoid_loss(3 * torch.eye(2), torch.eye(2), torch.eye(2).bool(), 2, -1)
    close(loss, 2 * math.log(1 + math.exp(-1)))


@torch.no_grad()
def test_the_sigmoid_loss_is_siglips_own():
    model = miniature.random_model("siglip", torch.float32)
    output = model(torch.randint(200, (3, 5)), torch.rand(3, 3, 32, 32), return_loss=True)
    embeddings = output.image_embeds, output.text_embeds, torch.eye(3).bool()
    loss = hapo.sigmoid_loss(*embeddings, model.logit_scale.exp(), model.logit_bias)
    close(loss, output.loss.item())


def test_the_hinge_wants_the_hdr_frame_nearer_the_caption():
    caption, near, far = tensor([[1.0, 0]]), tensor([[0.8, 0.6]]), tensor([[0.6, 0.8]])
    close(hapo.contrast_hinge(near, far, caption, 0.1), 0.0)
    close(hapo.contrast_hinge(far, near, caption, 0.1), 0.1 + 0.4 - 0.2)


def test_the_contrastive_kl_is_capped_and_cannot_spoil_the_sdr_path():
    hdr = tensor([[0.5, 0.5], [0.99, 0.01]]).log().requires_grad_()
    sdr = tensor([[0.25, 0.75], [0.01, 0.99]]).log().requires_grad_()
    kl = hapo.contrastive_kl(hdr, sdr, cap=1)
    close(kl, [0.1438, 1.0])
    kl.sum().backward()
    assert sdr.grad is None
    assert hdr.grad[0].any()
    assert not hdr.grad[1].any()


def test_entropy_weights_by_hand_are_detached_and_skip_padding():
    entropies = tensor([[1.0, 3, 50], [0, 0, 9], [0, 0, 0]], requires_grad=True)
    mask = tensor([[1, 1, 0], [1, 1, 1], [1, 1, 1]]).bool()
    weights = hapo.entropy_weights(entropies, mask, 0.4)
    close(weights, [[1.2, 1.6, 0], [1, 1, 2], [1, 1, 1]])
    assert not weights.requires_grad


def test_calibration_stretches_scores_and_never_reverses_them():
    calibration = Calibration()
    calibration.fit([38, 39, 40], [20, 50, 80])
    assert calibration(39.5) == pytest.approx(65)
    for scores in ([40, 39, 38], [39, 39, 39]):
        calibration.fit(scores, [20, 50, 80])
        assert calibration(39.5) == 50.5


def test_an_entropy_weight_is_never_below_one():
    entropies = torch.rand(50, 9, generator=torch.Generator().manual_seed(0)) ** 4
    assert hapo.entropy_weights(entropies, torch.ones(50, 9).bool(), 0.3).min() >= 1
