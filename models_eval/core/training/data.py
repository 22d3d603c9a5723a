"""What a model trains on: a release folder, or a folder of unlabelled clips."""

import hashlib
import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from common.refusal import Refusal
from common.tables import Column, open_table
from ingest.core.descriptors import DESCRIPTORS

NEWEST_RELEASE_FORMAT = 1
SPLITS = {"train": "train", "val": "val", "validation": "val", "test": "test"}
STIMULI = (
    Column("stimulus"),
    Column("content"),
    Column("condition", blanks=True),
    Column("split"),
    Column("score", kind="number", blanks=True),
    Column("clip", optional=True, blanks=True),
)
# One unlabelled clip in this many is kept for validation.
VALIDATION_ONE_IN = 6


@dataclass(frozen=True)
class Stimulus:
    """A row of a release. `score` is None where it is withheld."""

    name: str
    content: str
    condition: str
    split: str
    score: float | None
    columns: dict[str, str] = field(compare=False)


@dataclass(frozen=True)
class Example(Stimulus):
    """A stimulus whose clip is at hand."""

    clip: Path


@dataclass(frozen=True)
class Dataset:
    """`stimuli` has every row; `train`, `val` and `test` have those with a clip."""

    name: str
    folder: Path
    stimuli: list[Stimulus]
    labels: str
    task: str = ""
    scale: Any = None
    unit: str = ""
    simulated: bool = False
    descriptors: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def examples(self) -> list[Example]:
        return [stimulus for stimulus in self.stimuli if isinstance(stimulus, Example)]

    @property
    def labelled(self) -> bool:
        return any(stimulus.score is not None for stimulus in self.stimuli)

    @property
    def train(self) -> list[Example]:
        return self._usable("train")

    @property
    def val(self) -> list[Example]:
        return self._usable("val")

    @property
    def test(self) -> list[Example]:
        """Includes the examples whose scores are withheld."""
        return [example for example in self.examples if example.split == "test"]

    def sources(self, *splits: str) -> set[str]:
        return {self._source_of(s) for s in self.stimuli if s.split in splits}

    def without_held_out(self, other: "Dataset") -> "Dataset":
        """Less what would train on `other`'s validation sources, or use its test sources at all."""

        def names_in(split: str) -> set[str]:
            # Unlabelled clips may be the release's own files, which are named by their versions.
            files = {e.clip.stem for e in other.examples if e.split == split and not self.task}
            return other.sources(split) | files

        tested = names_in("test")
        barred = {"train": tested | names_in("val"), "val": tested}

        def leaks(stimulus: Stimulus) -> bool:
            return self._source_of(stimulus) in barred.get(stimulus.split, ())

        return replace(self, stimuli=[stimulus for stimulus in self.stimuli if not leaks(stimulus)])

    def summary(self) -> dict[str, Any]:
        """What a model folder records of its data."""
        rows = [(s.name, s.split, s.score, isinstance(s, Example)) for s in self.stimuli]
        splits = {"train": self.train, "val": self.val, "test": self.test}
        return {
            "name": self.name,
            "task": self.task,
            "scale": self.scale,
            "unit": self.unit,
            "labels": self.labels,
            "simulated": self.simulated,
            "clips": {split: len(examples) for split, examples in splits.items()},
            "sources": {split: len({e.content for e in rows}) for split, rows in splits.items()},
            "fingerprint": hashlib.sha256(json.dumps(rows).encode()).hexdigest(),
        }

    def _source_of(self, stimulus: Stimulus) -> str:
        """An unlabelled clip's source is named by its file."""
        return stimulus.content if self.task else Path(stimulus.content).stem

    def _usable(self, split: str) -> list[Example]:
        examples = [example for example in self.examples if example.split == split]
        return [e for e in examples if e.score is not None] if self.labelled else examples


def read_release(folder: Path | str) -> Dataset:
    folder = Path(folder).absolute()
    manifest = read_manifest(folder)
    simulated = bool(manifest.get("simulated"))
    labels = str(manifest.get("labels", "The release does not say where its scores come from."))
    if simulated and "simulated" not in labels.lower():
        labels = f"Simulated. {labels}"
    return Dataset(
        name=manifest.get("name", folder.name),
        folder=folder,
        stimuli=_stimuli(folder),
        labels=labels,
        task=manifest.get("task", "quality"),
        scale=manifest.get("scale"),
        unit=manifest.get("unit", ""),
        simulated=simulated,
        descriptors=_descriptors(folder / "sources.csv"),
    )


def read_clips(folder: Path | str, warn: Callable[[str], None] = lambda line: None) -> Dataset:
    """Every readable clip under a folder, each as a source of its own, with no scores."""
    from ingest.core.locations import list_clips
    from ingest.core.probe import probe

    folder = Path(folder).absolute()
    names = []
    for name, path in list_clips(str(folder)).items():
        facts = probe(Path(path), "any")
        if facts.accepted:
            names.append(name)
        else:
            warn(f"{name} is left out. {facts.problems[0]}")
    if not names:
        raise Refusal(f"{folder} holds no clip that can be read. Give a folder of video files.")
    shuffled = sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest())
    held_out = set(shuffled[VALIDATION_ONE_IN // 2 :: VALIDATION_ONE_IN])
    stimuli: list[Stimulus] = [
        Example(name, name, "", "val" if name in held_out else "train", None, {}, folder / name)
        for name in sorted(names)
    ]
    return Dataset(folder.name, folder, stimuli, labels="Unlabelled clips.")


def read_manifest(folder: Path) -> dict[str, Any]:
    if not ((folder / "release.json").is_file() and (folder / "stimuli.csv").is_file()):
        raise Refusal(
            f"{folder} is not a release. Give a folder with release.json and stimuli.csv."
        )
    try:
        manifest = dict(json.loads((folder / "release.json").read_bytes()))
        version = int(manifest.get("format", NEWEST_RELEASE_FORMAT))
    except (ValueError, TypeError) as error:
        raise Refusal(f"{folder / 'release.json'} is damaged. Copy the release again.") from error
    if version > NEWEST_RELEASE_FORMAT:
        raise Refusal(f"The release has format {version}, from a later version. Upgrade Nitjury.")
    return manifest


def _stimuli(folder: Path) -> list[Stimulus]:
    table = open_table(folder / "stimuli.csv", STIMULI)
    known = {table.find(column) for column in STIMULI}
    others = [name for place, name in enumerate(table.header) if name and place not in known]
    rows = table.select([*STIMULI, *(Column(name, blanks=True) for name in others)])
    if len(repeated := rows["stimulus"][rows["stimulus"].duplicated()]):
        raise Refusal(f"stimuli.csv lists “{repeated.iloc[0]}” twice. Keep one row for it.")
    stimuli: list[Stimulus] = []
    split_of_source: dict[str, str] = {}
    for row in rows.to_dict("records"):
        name, content = row["stimulus"], row["content"]
        if (split := SPLITS.get(row["split"].lower())) is None:
            raise Refusal(f"“{name}” has the split “{row['split']}”. Use train, val or test.")
        if split_of_source.setdefault(content, split) != split:
            raise Refusal(
                f"The source “{content}” is in two splits, which would inflate results. "
                "Split the release by source."
            )
        score = None if math.isnan(row["score"]) else row["score"]
        facts = name, content, row["condition"], split, score, {key: row[key] for key in others}
        clip = row.get("clip")
        stimuli.append(Example(*facts, _inside(folder, clip)) if clip else Stimulus(*facts))
    return stimuli


def _inside(folder: Path, clip: str) -> Path:
    if Path(clip).is_absolute() or ".." in Path(clip).parts:
        raise Refusal(f"The clip “{clip}” is outside the release. Give a path within its folder.")
    return folder / clip


def _descriptors(path: Path) -> dict[str, dict[str, float]]:
    if not path.is_file():
        return {}
    columns = [Column("content")]
    columns += [Column(key, kind="number", optional=True, blanks=True) for key in DESCRIPTORS]
    return {
        row.pop("content"): {str(key): v for key, v in row.items() if not math.isnan(v)}
        for row in open_table(path, columns).select(columns).to_dict("records")
    }
