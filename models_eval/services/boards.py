"""A release's board: who may add to it, and how its entries are ranked."""

import secrets
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.core.files import File
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from aggregation.models import Release
from aggregation.services.releases import local_folder
from common import storage
from common.jobs.run import Run
from common.models import Job
from common.refusal import Refusal
from models_eval.core.baselines import RUNG_ONLY, baselines
from models_eval.core.evaluation import withheld
from models_eval.core.evaluation.figures import tied_ranks
from models_eval.core.evaluation.files import read_predictions
from models_eval.core.evaluation.matching import Rows
from models_eval.core.evaluation.noise import ceiling
from models_eval.core.training.data import read_release
from models_eval.models import Board, Entry
from models_eval.services.entries import (
    STORED_FLOAT,
    Benchmark,
    draft_entry,
    measure_entry,
    problem_of,
    rung_only_entry,
)
from models_eval.tasks import boards as tasks
from portal.access import visible

LARGEST_FILE = 20 * 2**20
DAY = timedelta(hours=24)


class LimitReached(Refusal):
    """The user may submit no more, for now or for good."""


def open_releases(user: Any) -> QuerySet[Release]:
    """The releases whose boards a user, who may be anonymous, can see and submit to."""
    ready = Release.objects.filter(state=Release.State.READY)
    return ready.filter(Q(published=True) | Q(pk__in=visible(ready, user).values("pk")))


def board_of(release: Release) -> Board:
    """The release's board. The first call makes it, with the rung-only baseline on it."""
    if board := Board.objects.filter(release=release).first():
        board.release = release
        return board
    test = Benchmark.of(release)
    board = Board(release=release, clips=len(test.labels), sources=len(set(test.labels.contents)))
    # With public labels, seed 0 lets `nitjury evaluate` repeat the board's intervals.
    board.seed = secrets.randbits(31) if release.withheld else 0
    entry = None
    if not (problem := problem_of(release, test.labels)):
        board.ceiling = ceiling(test.labels)
        if board.ceiling and release.withheld:
            board.ceiling = withheld.rounded(board.ceiling)
        entry = rung_only_entry(board, test)
    board.problem = problem
    with transaction.atomic():
        Release.objects.select_for_update().get(pk=release.pk)
        if made_meanwhile := Board.objects.filter(release=release).first():
            return made_meanwhile
        board.save()
        if entry:
            _place(board, entry)
    return board


def standings(board: Board) -> QuerySet[Entry]:
    """The entries on show, best first."""
    return board.entries.filter(withdrawn=False).defer("plot", "predictions", "draws")


def post_predictions(
    release: Release,
    name: str,
    predictions: Mapping[str, float | None],
    user: User | None,
    kind: str = Entry.Kind.MODEL,
    *,
    description: str = "",
    lower_is_better: bool = False,
) -> Entry:
    """Put the platform's own predictions on the board, with no limit. Users call `submit`."""
    board = _usable(board_of(release))
    entry = draft_entry(name, description, kind, user, lower_is_better)
    test = Benchmark.of(release)
    measure_entry(entry, board, test.labels, test.values(predictions.items()))
    with transaction.atomic():
        _lock(board)
        _place(board, entry)
    return entry


def submit(
    release: Release,
    file: "File[Any] | Path",
    user: User,
    name: str,
    *,
    description: str = "",
    lower_is_better: bool = False,
) -> Entry:
    """Measure a user's file of predictions. A refused file does not count toward the limits."""
    if not (user.is_active and open_releases(user).filter(pk=release.pk).exists()):
        raise Refusal("This board is not open to you. Ask the release's owner to publish it.")
    board = _usable(board_of(release))
    entry = draft_entry(name, description, Entry.Kind.SUBMISSION, user, lower_is_better)
    check_allowance(board, user)
    test = Benchmark.of(release)
    values = test.values(_read(file))
    if _is_kept_from(board, user):
        withheld.check_spread(values, test.labels.groups)
    measure_entry(entry, board, test.labels, values)
    with transaction.atomic():
        # Files sent at once all pass the first check. The lock lets them past this one in turn.
        _lock(board)
        check_allowance(board, user)
        _place(board, entry)
    return entry


def check_allowance(board: Board, user: User) -> int:
    """How many more files the user may submit now. Raises `LimitReached` if none."""
    if not board.daily_limit:
        raise LimitReached("This board is closed to submissions. Ask the release's owner.")
    sent = board.entries.filter(user=user, kind=Entry.Kind.SUBMISSION)
    left = board.daily_limit
    if _is_kept_from(board, user):
        most = board.clips // withheld.CLIPS_PER_SUBMISSION
        if (left := most - sent.count()) <= 0:
            raise LimitReached(
                f"You have reached this board's limit of {most:,} in all, which keeps its labels "
                "secret. Use the validation split from here on."
            )
    recent = sent.filter(created_at__gt=timezone.now() - DAY).order_by("-created_at")
    times = list(recent.values_list("created_at", flat=True))
    if len(times) >= board.daily_limit:
        again = timezone.localtime(times[board.daily_limit - 1] + DAY + timedelta(minutes=1))
        raise LimitReached(
            f"You have reached the daily limit of {board.daily_limit}. "
            f"Submit again from {again:%Y-%m-%d %H:%M %Z}."
        )
    return min(left, board.daily_limit - len(times))


def may_withdraw(entry: Entry, user: Any) -> bool:
    if entry.kind == Entry.Kind.BASELINE or not user.is_active:
        return False
    return entry.user_id == user.pk or visible(Entry.objects.filter(pk=entry.pk), user).exists()


@transaction.atomic
def withdraw(entry: Entry, user: User) -> None:
    if not may_withdraw(entry, user):
        raise Refusal("Baselines stay. Other entries are withdrawn by their sender or the owner.")
    _lock(entry.board)
    Entry.objects.filter(pk=entry.pk).update(withdrawn=True, rank=None)
    _rank(entry.board)


def queue_baselines(release: Release, user: User | None = None) -> Job:
    """Post every baseline that needs no torch. The job's result is {name: SRCC}."""
    label, key = f"Baselines of {release}", f"release:{release.pk}"
    return tasks.post_baselines.enqueue(
        label=label, owner=user, subject=release, key=key, release_id=release.pk
    )


def post_baselines(run: Run, release: Release) -> dict[str, float]:
    board = _usable(board_of(release))
    with local_folder(release) as folder:
        found = baselines(read_release(folder), run.progress)
    test = Benchmark.of(release)
    for name, predictions in found.items():
        # A baseline that reads clips cannot be ranked if some test clips are held back.
        if name != RUNG_ONLY and predictions.keys() >= set(test.labels.names):
            entry = draft_entry(name, "", Entry.Kind.BASELINE, None, False)
            measure_entry(entry, board, test.labels, test.values(predictions.items()))
            with run.writing():
                _lock(board)
                _place(board, entry)
    return dict(standings(board).filter(kind=Entry.Kind.BASELINE).values_list("name", "srcc"))


def _usable(board: Board) -> Board:
    if board.problem:
        raise Refusal(board.problem)
    return board


def _is_kept_from(board: Board, user: User) -> bool:
    """Whether the labels are secret from this user. The release's own researchers have them."""
    own = visible(Release.objects.filter(pk=board.release_id), user)
    return board.release.withheld and not own.exists()


def _read(file: "File[Any] | Path") -> Rows:
    if (file.stat().st_size if isinstance(file, Path) else file.size) > LARGEST_FILE:
        raise Refusal(f"The file is over {LARGEST_FILE >> 20} MB. Send names and predictions only.")
    if isinstance(file, Path):
        return read_predictions(file)
    with storage.scratch_folder() as scratch:
        (path := scratch / "predictions").write_bytes(b"".join(file.chunks()))
        return read_predictions(path, file.name)


def _lock(board: Board) -> None:
    Board.objects.select_for_update().get(pk=board.pk)


def _place(board: Board, entry: Entry) -> None:
    """Add the entry in place of its sender's earlier one of that name. Hold the board's lock."""
    earlier = board.entries.filter(kind=entry.kind, user=entry.user, name=entry.name)
    earlier.update(withdrawn=True, rank=None)
    entry.board = board
    entry.save()
    _rank(board)
    entry.refresh_from_db(fields=["rank"])


def _rank(board: Board) -> None:
    entries = list(board.entries.filter(withdrawn=False).only("board", "rank", "srcc", "draws"))
    draws = [np.frombuffer(entry.draws, STORED_FLOAT) for entry in entries]
    ranks = tied_ranks([entry.srcc for entry in entries], draws, board.sources)
    moved = [
        Entry(pk=entry.pk, rank=rank)
        for entry, rank in zip(entries, ranks, strict=True)
        if entry.rank != rank
    ]
    Entry.objects.bulk_update(moved, ["rank"])
