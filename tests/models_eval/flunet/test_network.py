from dataclasses import replace
from itertools import product

import pytest

from common.refusal import Refusal
from models_eval.core.flunet.assessment import spans_of
from models_eval.core.flunet.config import PRESETS
from models_eval.core.training.registry import config_of
from models_eval.core.training.schedule import Schedule

torch = pytest.importorskip("torch")

from models_eval.core.flunet.attention import WindowAttention  # noqa: E402
from models_eval.core.flunet.model import FluNet  # noqa: E402
from models_eval.core.flunet.network import Network  # noqa: E402
from models_eval.core.flunet.stages import margin_ranking_loss  # noqa: E402

pytestmark = pytest.mark.models


def naive(layer, tokens):
    """One query at a time, against each key in its window, as Swin's roll and mask leave it."""
    sizes, fold, heads = tokens.shape[1:4], layer.compression, layer.heads
    places = list(product(*map(range, sizes)))

    def window_of(place):
        return [
            (at - (side // 2 if layer.shifted and size > side else 0)) // side
            for at, side, size in zip(place, layer.window, sizes, strict=True)
        ]

    queries = layer.query(tokens).unflatten(-1, (heads, -1))
    keys, values = (
        half.unflatten(-1, (heads, -1)) for half in layer.key_value(tokens).chunk(2, -1)
    )

    def folded(source, others):
        frames = ([source[:, t + later, y, x] for later in range(fold)] for t, y, x in others)
        return torch.stack([torch.cat(group, -1) for group in frames], 2)

    rows = []
    for place in places:
        others = [o for o in places if o[0] % fold == 0 and window_of(o) == window_of(place)]
        t, y, x = (torch.tensor(place) - torch.tensor(others) + torch.tensor(layer.window) - 1).T
        query = queries[(slice(None), *place)][:, :, None]
        logits = (query * folded(keys, others)).sum(-1) / query.shape[-1] ** 0.5
        shares = (logits + layer.position_bias[:, t, y, x]).softmax(-1)
        rows.append((shares[..., None] * folded(values, others)).sum(2).flatten(1))
    return layer.output(torch.stack(rows, 1).view(tokens.shape))


@pytest.mark.parametrize(
    ("sizes", "window", "compression", "shifted"),
    [
        ((8, 4, 2), (4, 2, 2), 2, False),
        ((8, 4, 4), (4, 2, 2), 2, True),
        ((6, 5, 2), (4, 3, 3), 2, True),
        ((12, 2, 2), (8, 2, 1), 4, True),
        ((5, 3, 3), (2, 2, 2), 1, True),
    ],
)
def test_t_psa_equals_a_naive_reference(sizes, window, compression, shifted):
    torch.manual_seed(0)
    layer = WindowAttention(16, 2, window, compression, shifted=shifted).double()
    torch.nn.init.normal_(layer.position_bias)
    tokens = torch.randn(2, *sizes, 16, dtype=torch.double, requires_grad=True)
    ours, theirs, pull = layer(tokens), naive(layer, tokens), torch.randn_like(tokens)
    torch.testing.assert_close(ours, theirs)
    inputs = [tokens, *layer.parameters()]
    torch.testing.assert_close(
        torch.autograd.grad(ours, inputs, pull), torch.autograd.grad(theirs, inputs, pull)
    )


def test_the_paper_preset_has_the_published_shape_and_its_stages_are_a_setting():
    config = config_of("flunet", "paper", ("tpsa_stages=1,2,3",))
    with torch.device("meta"):
        network = Network(config)
    layers = [layer for layer in network.modules() if isinstance(layer, WindowAttention)]
    assert [layer.heads for layer in layers] == [3] * 2 + [6] * 2 + [12] * 6 + [24] * 2
    assert [layer.compression for layer in layers] == [2] * 10 + [1] * 2
    assert [layer.shifted for layer in layers] == [False, True] * 6
    assert {layer.window for layer in layers} == {(32, 7, 7)}
    assert (config.frames, config.margin, config.rank.length(2000, 1)) == (128, 0.4, 30_000)


def test_recomputing_activations_changes_no_gradient():
    gradients = []
    for recompute in (False, True):
        torch.manual_seed(0)
        model = FluNet(replace(PRESETS["tiny"], recompute=recompute, drop_path=0.5, side=24))
        model(torch.rand(4, 16, 24, 24, 3)).sum().backward()
        gradients.append([weight.grad for weight in model.parameters()])
    torch.testing.assert_close(*gradients)


def test_margin_ranking_on_a_worked_example():
    scores = torch.tensor([3.0, 2.0, 1.9, 2.5])
    assert margin_ranking_loss(scores, torch.arange(4), 0.4) == pytest.approx((0 + 0.3 + 1.0) / 3)
    assert margin_ranking_loss(scores[:2], torch.tensor([0, 5]), 0.4) == pytest.approx(1)


@pytest.mark.parametrize("frames", [8, 15, 16, 17, 100])
def test_scoring_sees_every_frame_next_to_its_neighbours(frames):
    spans = spans_of(frames, PRESETS["tiny"])
    assert set(spans.ravel()) == set(range(frames))
    assert (spans[:, 1:] - spans[:, :-1] == 1).all()


@pytest.mark.parametrize(
    "setting", ["frames=30", "window=6,7,7", "heads=5,6,12,24", "tpsa_stages=5", "rank.batch=0"]
)
def test_sizes_that_do_not_fit_are_refused(setting):
    with pytest.raises(Refusal, match=r"FluNet needs|batch is 0"):
        config_of("flunet", "paper", (setting,))


def test_steps_take_the_place_of_epochs():
    assert Schedule(epochs=3, batch=2).length(10, processes=2) == 8
    assert Schedule(steps=0, epochs=3).length(10, processes=1) == 0
