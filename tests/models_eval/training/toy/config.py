from dataclasses import dataclass


@dataclass(frozen=True)
class Config:
    steps: int = 6
    batch: int = 2
    rate: float = 0.05
    noise: float = 0.1


PRESETS = {"tiny": Config()}
