"""RedVQA's training: the backbone frozen, then partly unfrozen, then a pruned student."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from common.refusal import Refusal
from models_eval.core.redvqa import losses
from models_eval.core.redvqa.linear import encoding_terms, fit_linear
from models_eval.core.redvqa.material import Cutter, Scored
from models_eval.core.redvqa.model import MOST_RELEASES, RedVQA
from models_eval.core.redvqa.network import Backbone, Network, Outputs
from models_eval.core.redvqa.pruning import pruned, restore_statistics
from models_eval.core.training.agreement import agreement_on
from models_eval.core.training.calibration import rising_line
from models_eval.core.training.data import Example
from models_eval.core.training.examples import sample
from models_eval.core.training.interface import Figures, Run, Stage, Step, ending_with
from models_eval.core.training.optimiser import adamw, warm_cosine
from models_eval.core.training.schedule import Schedule

SAMPLE_FRAMES = 128
ERROR_MEMORY = 0.7
LEAST_TO_CALIBRATE, MOST_TO_CALIBRATE = 8, 500


class Training:
    def __init__(self, model: RedVQA, run: Run) -> None:
        self.model, self.run, self.config = model, run, model.config
        datasets = [run.data, *run.others]
        self.releases = [Scored.of(data) for data in datasets if data.labelled]
        if len(self.releases) > MOST_RELEASES:
            raise Refusal(f"RedVQA takes up to {MOST_RELEASES} releases. Leave some out.")
        self.scored = [release.data.train for release in self.releases]
        self.clean = [pair for r in self.releases for pair in r.cleanest(r.data.train)]
        self.clean += [(e, 1.0) for data in datasets if not data.labelled for e in data.train]
        self.examples = [example for data in datasets for example in data.train]
        self.cutter = Cutter(self.config, run.loader)
        self.has_linear_parts = False

    def stages(self) -> list[Stage]:
        model, config = self.model, self.config
        heads = [
            w for key, w in model.network.named_parameters() if not key.startswith("backbone.")
        ]
        heads.append(model.alignment)
        late = model.network.backbone.stages[config.stages - config.unfrozen_stages :]
        stages = [
            self._stage("frozen", config.frozen, heads, []),
            self._stage("unfrozen", config.unfrozen, heads, list(late.parameters())),
        ]
        if (student := model.student) is not None:
            stages.append(self._stage("distil", config.distil, list(student.parameters()), []))
        return ending_with(self._calibrate, stages)

    def _stage(
        self, name: str, schedule: Schedule, fast: list[Tensor], slow: list[Tensor]
    ) -> Stage:
        config = self.config
        steps = schedule.length(len(self.examples), self.run.accelerator.num_processes)
        errors = torch.full((sum(map(len, self.scored)),), torch.nan, device=self.model.device)

        parts = (fast, schedule.rate), (slow, schedule.rate * config.backbone_rate_share)
        distils = name == "distil"
        return Stage(
            name,
            steps,
            fast + slow,
            adamw(*parts, decay=config.weight_decay),
            partial(self._step, schedule.batch, errors, distils=distils),
            warm_cosine(steps),
            validate=self._validate,
            validate_every=-(-steps // config.validations),
            prepare=self._prepare_student if distils else self._prepare,
            state={"errors": errors},
        )

    def _sample(self) -> list[Tensor]:
        """The same crops in every process."""
        random = np.random.default_rng(self.run.seed)
        places = random.integers(len(self.examples), size=-(-SAMPLE_FRAMES // self.config.moments))
        return self.model.batch([self.cutter.plain(self.examples[p], random) for p in places])

    def _prepare(self) -> None:
        model, network, config = self.model, self.model.network, self.config
        if not network.is_ready:
            if config.pretrained:
                network.backbone.load_state_dict(Backbone(config, pretrained=True).state_dict())
            network.standardise(*self._sample()[:2])
        if model.student is not None:
            model.student.is_ready.fill_(False)
        shares = torch.tensor([config.detail_share, config.encoding_share])
        model.linear_shares.copy_(shares * bool(self.releases))
        if model.linear_shares.any() and not self.has_linear_parts:
            self._fit_linear_parts()

    def _fit_linear_parts(self) -> None:
        model, examples = self.model, [example for some in self.scored for example in some]
        summaries, encodings = zip(*self.run.share(self.cutter.summary, examples), strict=True)
        bounds = np.array([np.min(encodings, 0), np.max(encodings, 0)])
        model.encoding_bounds.copy_(torch.from_numpy(bounds))
        labels = np.concatenate([release.labels(release.data.train) for release in self.releases])
        releases = np.arange(len(self.scored)).repeat([len(some) for some in self.scored])
        for weights, terms in (
            (model.detail_weights, summaries),
            (model.encoding_weights, [encoding_terms(one, bounds.tolist()) for one in encodings]),
        ):
            fitted = fit_linear(np.array(terms), labels, releases, self.config.ridge_penalty)
            weights.copy_(torch.from_numpy(fitted))
        self.has_linear_parts = True
        if share := self.config.encoding_share:
            self.run.note(
                f"{share:.0%} of a score comes from motion and the file's resolution and bitrate. "
                "That suits files encoded as the training clips were, and flatters a poor clip "
                "that was encoded again at a high rate."
            )

    def _prepare_student(self) -> None:
        teacher, student = self.model.network, self.model.student
        if not teacher.is_ready:
            raise Refusal("There is no trained teacher. Give --start-from, or steps to `frozen`.")
        if student is not None and not student.is_ready:
            student.load_state_dict(pruned(teacher, self.config.student).state_dict())
            restore_statistics(student, teacher, self._sample()[0].flatten(0, 1))
        self.run.note("Scores come from a pruned student, distilled from the full network.")

    def _step(self, batch: int, errors: Tensor, step: Step, *, distils: bool) -> Figures:
        model, weights = self.model, vars(self.config.losses) | {"distillation": 1}
        terms: dict[str, Tensor] = {}

        def forward(inputs: list[Tensor]) -> Outputs:
            outputs = model.scoring_network(*inputs)
            if distils:
                lesson = losses.distillation_loss(outputs, _answer(model.network, inputs))
                terms["distillation"] = terms.get("distillation", 0) + lesson
            return outputs

        terms.update(self._synthetic_losses(forward, step))
        if self.releases:
            terms.update(self._scored_losses(forward, step, batch, errors))
        else:
            weights["theory"] = 1
        loss = sum(weights[name] * term for name, term in terms.items())
        step.backward(loss)
        return {"loss": loss} | {name: term for name, term in terms.items() if weights[name]}

    def _synthetic_losses(
        self, forward: Callable[[list[Tensor]], Outputs], step: Step
    ) -> dict[str, Tensor]:
        clean = step.batch(self.clean, self.config.synthetic_batch)
        inputs, truths = zip(*(self.cutter.spoiled(e, step.random) for e, _ in clean), strict=True)
        outputs = forward(self.model.batch(inputs))
        types, quality = self.model.batch(truths)
        assumed = quality.mean((1, 2, 3)) * quality.new_tensor([label for _, label in clean])
        theory = (outputs.score - assumed).abs().mean()
        return losses.auxiliary_losses(outputs, types, quality) | {"theory": theory}

    def _scored_losses(
        self, forward: Callable[[list[Tensor]], Outputs], step: Step, batch: int, errors: Tensor
    ) -> dict[str, Tensor]:
        """A batch is from one release, because ranks compare only within one."""
        sizes = np.array([len(examples) for examples in self.scored])
        number = int(step.random.choice(len(sizes), p=sizes / sizes.sum()))
        places = step.batch(range(sizes[number]), batch)
        examples = [self.scored[number][place] for place in places]
        outputs = forward(self.model.batch([self.cutter.plain(e, step.random) for e in examples]))
        scores = self.model.aligned(outputs.score, number)
        labels = scores.new_tensor(self.releases[number].labels(examples))
        misses = (scores - labels).abs()
        chosen = [int(sizes[:number].sum()) + place for place in places]
        weights = losses.hard_example_weights(errors, torch.tensor(chosen), self.config.hardness)
        ours = list(zip(chosen, misses.tolist(), strict=True))
        for seen in self.run.share(lambda _: ours, range(step.processes)):
            for place, miss in seen:
                errors[place] = (
                    ERROR_MEMORY * errors[place].nan_to_num(miss) + (1 - ERROR_MEMORY) * miss
                )
        with torch.autocast(scores.device.type, enabled=False):
            return {
                "l1": (weights * misses).mean(),
                "plcc": losses.plcc_loss(scores, labels),
                "rank": losses.rank_loss(scores, labels),
                "contrastive": losses.group_contrastive_loss(outputs.features, labels),
            }

    def _raw_scores(self, examples: list[Example]) -> list[float]:
        assessor = self.model.assessor
        return self.run.share(lambda e: assessor.raw_score(e.clip, self.run.loader), examples)

    def _validate(self) -> Figures:
        data = self.run.data
        return agreement_on(data, data.val, self._raw_scores(data.val)) if self.releases else {}

    def _calibrate(self) -> None:
        """A line from the model's output to the first release's scores, which sets the grades."""
        model = self.model
        if not self.releases:
            model.label_range.copy_(torch.tensor([0, 100]))
            model.calibration.copy_(torch.tensor([1, 0]))
            self.run.note(
                "No scores were given. The model learned the strength of synthetic distortions: "
                "its scores, from 0 to 100, and its grades are a proxy on no rating scale."
            )
            return
        release = self.releases[0]
        split = "val" if len(release.data.val) >= LEAST_TO_CALIBRATE else "train"
        examples = sample(getattr(release.data, split), MOST_TO_CALIBRATE, self.run.seed)
        line = rising_line(self._raw_scores(examples), release.labels(examples))
        model.calibration.copy_(torch.tensor(line))
        model.label_range.copy_(torch.tensor([release.low, release.high]))
        self.run.note(
            f"Scores and grades are calibrated on {len(examples)} clips of the {split} split, "
            f"from {release.low:g} to {release.high:g}."
        )


@torch.no_grad()
def _answer(teacher: Network, inputs: list[Tensor]) -> Outputs:
    return teacher.eval()(*inputs)
