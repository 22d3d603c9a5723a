import re
import tempfile
from pathlib import Path
from typing import Any

import click

from aggregation.core.release.options import TASKS, Options, check_name
from aggregation.core.release.wording import counted
from common.refusal import Refusal

MOST_PROBLEMS_SHOWN = 20
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.group()
def release() -> None:
    """Check a release's folder, or make one from a published label file."""


@release.command()
@click.argument("folder", type=FOLDER)
def verify(folder: Path) -> None:
    """Check every file's sum, and recompute the scores from the votes."""
    from aggregation.core.release.verify import verify as check

    verdict = check(folder)
    if problems := verdict.problems:
        for problem in problems[1:MOST_PROBLEMS_SHOWN]:
            click.echo(problem, err=True)
        more = f" That is one of {len(problems):,} problems." if problems[1:] else ""
        raise Refusal(f"{problems[0]}{more} Copy the release again, or tell its makers.")
    click.echo(f"All {verdict.files:,} files match their checksums.")
    if verdict.recomputed is None:
        click.echo("The release has no votes, so its scores cannot be recomputed.")
    else:
        click.echo(f"The votes give back the scores of {counted(verdict.recomputed, 'clip')}.")
    if verdict.withheld:
        click.echo(f"The labels of {counted(verdict.withheld, 'test clip')} are withheld.")
    if verdict.simulated:
        click.echo("The raters were simulated.")


@release.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), required=True, help="A new folder.")
@click.option("--name", help="The folder's name by default.")
@click.option("--clips", "clips_folder", type=FOLDER, help="Copy in the clips. Needs --licence.")
@click.option("--title", default="")
@click.option("--description", default="")
@click.option("--authors", default="", help="The set's makers, separated by semicolons.")
@click.option("--licence", "--license", default="")
@click.option("--origin", default="", help="A sentence on where the scores come from.")
@click.option("--task", type=click.Choice(TASKS), default="quality", show_default=True)
@click.option("--seed", type=int, default=0, help="Of the split, unless the file has its own.")
@click.option("--shares", type=(int, int, int), default=(70, 10, 20), metavar="TRAIN VAL TEST")
@click.option("--withhold", is_flag=True, help="Leave the test split's labels out.")
def import_labels(
    file: Path, out: Path, name: str | None, clips_folder: Path | None, origin: str, **chosen: Any
) -> None:
    """Make a release from the labels of CHUG, BrightVQ, Beyond8Bits, KoNViD-1k, LIVE-VQC,
    YouTube-UGC or LSVQ, or from any table with the columns video and mos."""
    from aggregation.core.release import labelled
    from aggregation.core.release.label_files import read_label_file
    from aggregation.core.release.sums import sha256_of
    from aggregation.core.release.write import write_release

    options, out = Options(**chosen), out.resolve()
    name = name or re.sub(r"[^a-z0-9._-]+", "-", out.name.lower()).strip("._-")[:100] or "release"
    check_name(name)
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise Refusal(f"{out} exists, and a release is never overwritten. Name a new folder.")
    if clips_folder and not options.licence:
        raise Refusal("Clips go into a release only under a licence. State it with --licence.")
    labels = read_label_file(file)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".") as scratch:
        (draft := Path(scratch, "draft")).mkdir()
        clips = {}
        if clips_folder:
            clips = _copy_clips(list(labels.rows["stimulus"]), clips_folder, draft)
            labels.warnings.extend(labelled.lacking_clips(labels, clips))
        contents = labelled.from_labels(name, options, labels, {}, origin=origin, clips=clips)
        write_release(draft, contents, {clip: sha256_of(draft / clip) for clip in clips.values()})
        draft.rename(out)
    for warning in labels.warnings:
        click.echo(f"Warning: {warning}", err=True)
    splits = contents.manifest["splits"].items()
    click.echo(f"{out}: " + ", ".join(f"{one['stimuli']:,} {key} clips" for key, one in splits))


def _copy_clips(stimuli: list[str], clips_folder: Path, draft: Path) -> dict[str, str]:
    from aggregation.core.release.labelled import copy_clip, match_clips, mp4_paths
    from ingest.core.locations import list_clips

    files = list_clips(str(clips_folder))
    matched = match_clips(stimuli, files)
    clips = mp4_paths(matched)
    for done, (stimulus, file) in enumerate(matched.items(), 1):
        if problem := copy_clip(Path(files[file]), draft, clips[stimulus]):
            click.echo(f"Warning: {file} is left out. {problem}", err=True)
            del clips[stimulus]
        if done % 50 == 0:
            click.echo(f"Copied {done:,} of {len(matched):,} clips", err=True)
    return clips
