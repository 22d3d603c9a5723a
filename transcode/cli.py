"""`nitjury ladder`, `stutter` and `convert`. They work on files alone."""

import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

from common.refusal import Refusal
from ingest.core.acceptance import PROFILES
from ingest.core.limits import MAX_SECONDS
from ingest.core.standards import TRANSFERS, Transfer
from transcode.core import heap, recipes
from transcode.core.ladders import load_ladder
from transcode.core.outputs import CODECS, EncodedClip, Output

if TYPE_CHECKING:
    from transcode.core.excerpt import Excerpt

Command = Callable[..., None]

out_folder = click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to.",
)
codec_option = click.option(
    "--codec", type=click.Choice(CODECS, case_sensitive=False), default="av1", show_default=True
)


class Seconds(click.FloatRange):
    def convert(self, value: Any, param: Any, ctx: Any) -> float:
        seconds = super().convert(value, param, ctx)
        if math.isnan(seconds):
            self.fail(f"{value!r} is not a number of seconds.", param, ctx)
        return seconds


def source_options(*, seconds: float | None, profile: str) -> Callable[[Command], Command]:
    options = [
        click.argument("file", type=click.Path(path_type=Path)),
        click.option(
            "--start", type=Seconds(0, MAX_SECONDS), default=0, help="Skip this many seconds."
        ),
        click.option(
            "--seconds",
            type=Seconds(0, MAX_SECONDS, min_open=True),
            default=seconds,
            show_default=True if seconds else "all",
            help="Keep at most this many seconds.",
        ),
        click.option(
            "--profile",
            type=click.Choice(PROFILES, case_sensitive=False),
            default=profile,
            show_default=True,
            help="“any” accepts SDR too.",
        ),
        click.option("--json", "as_json", is_flag=True, help="Print one object for each output."),
    ]

    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


@click.command()
@out_folder
@click.option(
    "--ladder", "name", default="web", show_default=True, help="web, beyond8bits or a TOML file."
)
@click.option("--metrics", is_flag=True, help="Measure each output's PSNR, SSIM and VMAF.")
@source_options(seconds=recipes.LADDER_SECONDS, profile="hdr")
def ladder(file: Path, out: Path, name: str, metrics: bool, as_json: bool, **window: Any) -> None:
    """Make a reference and a bitrate ladder. HLG becomes PQ."""
    chosen = load_ladder(name)
    excerpt = _open(file, **window)
    outputs = recipes.ladder_outputs(excerpt.facts, chosen)
    for output, clip in _render(excerpt, outputs, out):
        measured = {}
        if metrics:
            from transcode.core.metrics import measure

            measured = measure(excerpt, clip.path)
        _report(output, clip, as_json, measured)


@click.command()
@out_folder
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@codec_option
@source_options(seconds=None, profile="hdr")
def stutter(file: Path, out: Path, seed: int, codec: str, as_json: bool, **window: Any) -> None:
    """Make an anchor and seven levels of dropped and repeated frames."""
    excerpt = _open(file, **window)
    for output, clip in _render(excerpt, recipes.stutter_outputs(excerpt.facts, seed, codec), out):
        _report(output, clip, as_json, {})


@click.command()
@click.option("--to", required=True, type=click.Choice(TRANSFERS, case_sensitive=False))
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The MP4 file to write.",
)
@codec_option
@source_options(seconds=None, profile="any")
def convert(file: Path, to: Transfer, out: Path, codec: str, as_json: bool, **window: Any) -> None:
    """Convert a clip to PQ, HLG or SDR by BT.2100."""
    if out.suffix.lower() != ".mp4":
        raise Refusal(f"Outputs are MP4 files. End the name “{out.name}” with .mp4.")
    excerpt = _open(file, **window)
    _keep_source(excerpt, out)
    wanted = recipes.conversion_output(excerpt.facts, to, codec)
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent, prefix=".") as folder:
        for output, clip in _render(excerpt, [wanted], Path(folder)):
            _report(output, replace(clip, path=clip.path.replace(out)), as_json, {})


def _open(file: Path, **window: Any) -> "Excerpt":
    heap.share_among_threads()
    from transcode.core.excerpt import Excerpt

    try:
        return Excerpt.of(file, **window)
    except Refusal as refusal:
        raise Refusal(f"{click.format_filename(file)}: {refusal}") from refusal


def _keep_source(excerpt: "Excerpt", path: Path) -> None:
    if path.exists() and path.samefile(excerpt.path):
        raise Refusal(f"“{path}” is the source, and would be overwritten. Choose another --out.")


def _render(
    excerpt: "Excerpt", outputs: list[Output], folder: Path
) -> list[tuple[Output, EncodedClip]]:
    from transcode.core.render import render

    for output in outputs:
        _keep_source(excerpt, folder / f"{output.name}.mp4")
    with _progress_bar() as progress:
        made = dict(render(excerpt, outputs, folder, progress))
    for warning in excerpt.facts.warnings:
        click.echo(f"Warning: {warning}", err=True)
    return [(output, made[output]) for output in outputs]


@contextmanager
def _progress_bar() -> Iterator[Callable[[float], None]]:
    with click.progressbar(
        length=1000, label="Encoding", file=sys.stderr, hidden=not sys.stderr.isatty()
    ) as bar:
        yield lambda fraction: bar.update(round(1000 * fraction) - bar.pos)
        bar.update(1000 - bar.pos)


def _report(output: Output, clip: EncodedClip, as_json: bool, measured: dict[str, float]) -> None:
    for warning in clip.warnings:
        click.echo(f"Warning: {clip.path.name}: {warning}", err=True)
    if as_json:
        facts = asdict(clip) | {"path": str(clip.path), "target_kbps": output.kbps}
        click.echo(json.dumps(facts | measured))
        return
    columns = [
        click.format_filename(clip.path),
        f"{clip.width}x{clip.height} {clip.transfer.upper()}",
        f"{clip.achieved_kbps:,.0f} kbit/s",
        *(f"{name.upper()} {value:.4g}" for name, value in measured.items()),
    ]
    click.echo("  ".join(columns))
