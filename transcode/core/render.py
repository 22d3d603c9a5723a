"""Make a source's outputs, with one decode feeding as many encoders as fit in memory."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from common.refusal import Refusal
from ingest.core.picture import Picture
from transcode.core import heap, rate, stutter
from transcode.core.encode import Writer
from transcode.core.encoders import Encoding
from transcode.core.excerpt import Excerpt
from transcode.core.mastering import Mastering
from transcode.core.outputs import EncodedClip, Output

# An encoder takes up to 250 bytes for each pixel of its picture, and a fixed amount besides.
PIXELS_IN_A_PASS = 6_000_000
PIXELS_FOR_AN_ENCODER = 150_000
HEVC_TAKES_MORE = 1.25

Progress = Callable[[float], None]


@dataclass(eq=False)
class Task:
    output: Output
    search: rate.RateSearch | None
    best: EncodedClip | None = None

    @property
    def weight(self) -> float:
        more = HEVC_TAKES_MORE if self.output.codec == "hevc" else 1
        return more * (self.output.pixels + PIXELS_FOR_AN_ENCODER)

    def take(self, clip: EncodedClip, asked: float | None) -> bool:
        """Keep the attempt that is nearest the target, and say whether the task is done."""
        if not (self.search and asked):
            self.best = clip
            return True
        self.search.attempts.append((asked, max(clip.achieved_kbps, 0.1)))
        miss = self.search.miss
        self.best = min(self.best or clip, clip, key=lambda one: miss(one.achieved_kbps))
        return self.search.is_over

    def deliver(self, path: Path) -> EncodedClip:
        assert self.best
        achieved, warnings = self.best.achieved_kbps, []
        target = self.output.kbps
        if target and abs(achieved / target - 1) > rate.TOLERANCE:
            limit = "use more" if achieved < target else "do with less"
            cause = f"the encoder could not {limit}" if self.search else rate.TOO_SHORT
            warnings.append(f"It has {achieved:,.0f} kbit/s: {cause}.")
        return replace(self.best, path=self.best.path.replace(path), warnings=warnings)


def render(
    excerpt: Excerpt,
    outputs: Sequence[Output],
    folder: Path,
    progress: Progress = lambda fraction: None,
) -> Iterator[tuple[Output, EncodedClip]]:
    """Yield each output once it is verified and in place, as `folder/<its name>.mp4`."""
    if any(output.stutter for output in outputs) and excerpt.frames < stutter.MIN_FRAMES:
        raise Refusal(
            f"{excerpt.frames} frames cannot hold {stutter.LEVELS} levels of stutter. "
            f"Give a clip of {stutter.MIN_FRAMES} frames or more."
        )
    steered = excerpt.duration >= rate.MIN_SECONDS
    waiting = [
        Task(output, rate.RateSearch(output.kbps) if output.kbps and steered else None)
        for output in outputs
    ]
    # The cheapest rung goes ahead of the others, to show how far this clip misleads the encoder.
    pilot = min((task for task in waiting if task.search), key=lambda t: t.weight, default=None)
    bias, done = 1.0, 0.0
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".") as drafts:
        while waiting:
            ready = [task for task in waiting if not (pilot and task.search) or task is pilot]
            tasks = _one_pass(ready, excerpt)
            share = (1 - done) * sum(t.weight for t in tasks) / sum(t.weight for t in waiting)
            asked = [t.search.next_request(bias) if t.search else t.output.kbps for t in tasks]
            report = partial(_report, progress, done, share)
            clips = _encode(excerpt, tasks, asked, Path(mkdtemp(dir=drafts)), report)
            done += share
            for task, clip, kbps in zip(tasks, clips, asked, strict=True):
                if task.take(clip, kbps):
                    waiting.remove(task)
                    yield task.output, task.deliver(folder / f"{task.output.name}.mp4")
            heap.release(wanted_again=bool(waiting))
            if pilot and pilot.search and pilot.search.attempts:
                bias, pilot = pilot.search.bias, None


def _report(progress: Progress, done: float, share: float, fraction: float) -> None:
    progress(done + share * fraction)


def _one_pass(ready: list[Task], excerpt: Excerpt) -> list[Task]:
    """The first task, and each other one that has the same transfer and fits beside it."""
    tasks = ready[:1]
    # Decoding and converting the source take about a sixth of what encoding it would.
    room = PIXELS_IN_A_PASS - (excerpt.facts.width or 0) * (excerpt.facts.height or 0) // 6
    for task in ready[1:]:
        fits = task.weight + sum(one.weight for one in tasks) <= room
        if fits and task.output.transfer == tasks[0].output.transfer:
            tasks.append(task)
    return tasks


def _encode(
    excerpt: Excerpt, tasks: list[Task], asked: list[float | None], folder: Path, report: Progress
) -> list[EncodedClip]:
    outputs = [task.output for task in tasks]
    transfer = outputs[0].transfer
    mastering = Mastering.kept(excerpt.facts, transfer)
    sizes = list({output.size for output in outputs})
    maps = [
        stutter.frame_map(excerpt.frames, output.stutter.level, output.stutter.seed)
        if output.stutter
        else range(excerpt.frames)
        for output in outputs
    ]
    with ExitStack() as stack:
        writers: list[Writer] = []
        for output, kbps in zip(outputs, asked, strict=True):
            encoding = Encoding(
                output.codec, output.size, excerpt.fps, output.kbps, excerpt.frames, mastering, kbps
            )
            writer = Writer(folder / f"{len(writers)}.mp4", encoding, excerpt.timescale)
            writers.append(stack.enter_context(writer))
        pool = stack.enter_context(ThreadPoolExecutor(len(writers)))
        shown: dict[int, Picture] = {}
        pictures = stack.enter_context(closing(excerpt.pictures(transfer)))
        for index, (picture, duration) in enumerate(pictures):
            scaled = {size: picture.resized(size) for size in sizes}
            # A map either moves on to this frame or repeats the one that it showed last.
            for place, output in enumerate(outputs):
                if maps[place][index] == index:
                    shown[place] = scaled[output.size]
            list(pool.map(Writer.write, writers, shown.values(), repeat(duration)))
            report(index / excerpt.frames)
        return list(pool.map(Writer.finish, writers))
