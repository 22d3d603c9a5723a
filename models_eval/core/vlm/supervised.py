"""The next-token loss of given replies."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from models_eval.core.vlm.backbone import Backbone, Prompt
from models_eval.core.vlm.tree import Tree


def likelihood_loss(
    backbone: Backbone, prompts: Sequence[Prompt], opening: str, texts: Sequence[str]
) -> Tensor:
    """The mean over each text's tokens, then over the texts. `opening` is given, not learned."""
    tree, given = Tree(backbone, prompts), backbone.encode(opening)
    targets = [backbone.encode(text) for text in texts]
    paths = [tree.follow(row, given + tokens[:-1]) for row, tokens in enumerate(targets)]
    hidden = tree.replay(range(len(prompts)), prompts)
    before = torch.cat([hidden[row, path[len(given) :]] for row, path in enumerate(paths)])
    wanted = torch.tensor([token for tokens in targets for token in tokens], device=hidden.device)
    losses = functional.cross_entropy(backbone.logits(before), wanted, reduction="none")
    return torch.stack([part.mean() for part in losses.split([len(t) for t in targets])]).mean()
