import torch

from models_eval.core.training.interface import Assessment, Model, Stage


class Toy(Model):
    pretrained = ("hub.",)

    def __init__(self, config):
        super().__init__()
        self.config = config
        self.hub = torch.nn.Sequential(torch.nn.Linear(1, 1), torch.nn.Linear(1, 1))
        self.head = torch.nn.Linear(1, 1)
        self.register_buffer("steps_taken", torch.zeros(()))

    def stages(self, run):
        config, state = self.config, {}

        def step(step):
            x = torch.tensor([[e.score / 100] for e in step.batch(run.data.train, config.batch)])
            for _ in range(2):
                noise = config.noise * (torch.randn(()) + step.random.normal() + state["losses"])
                loss = (self.head(self.hub(x + noise)) - x).square().mean()
                step.backward(loss)
                step.update()
            state["losses"] += loss.item()
            self.steps_taken += 1
            return {"loss": loss}

        def validate():
            return {"steps_taken": self.steps_taken.item()}

        def stage(name, layer):
            weights = list(layer.parameters())
            return Stage(
                name,
                config.steps,
                weights,
                lambda: torch.optim.SGD(weights, config.rate, momentum=0.9),
                step,
                validate=validate,
                validate_every=2,
                prepare=lambda: state.update(losses=torch.zeros(())),
                state=state,
            )

        return [stage("head", self.head), stage("hub", self.hub[1])]

    def assess(self, clip, loader):
        if "noise_3" in clip.name:
            return Assessment(None, {"reasoning": "garbled"})
        return Assessment(-float(clip.stem[-1]) if "noise" in clip.name else 0.0)


def build(config):
    return Toy(config)
