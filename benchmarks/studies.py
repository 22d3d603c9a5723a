"""Screening on simulated and real raters, and studies at the size of Beyond8Bits.

`python -m benchmarks.studies [crowd] [real] [size]` runs the named parts, or all of them.
"""

import io
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import django

from benchmarks.scale_cost import counted
from benchmarks.scale_data import CONDITIONS, apart, opened

PROTOCOLS: dict[str, tuple[str, dict[str, Any]]] = {
    "ACR, slider": ("quality", {"votes_per_clip": 35}),
    "ACR, five points": ("acr", {"votes_per_clip": 35}),
    "ACR, hidden reference": ("acr-hr", {"votes_per_clip": 35}),
    "DCR": ("dcr", {}),
    "CCR": ("ccr", {}),
    "Pairs": ("pair", {}),
    "Pairs, 195 answers a source": ("pair", {"comparisons_per_source": 195}),
}
SOURCES = 80


def crowd(owner: Any) -> None:
    from django.db import transaction
    from django.db.models import F

    from tests.support.crowd_model import BAD_KINDS, run_crowd
    from tests.support.studies import live_study

    print(
        "\n| Simulated crowd | Bad sessions excluded (target 95%) | Honest excluded (target 3%) "
        "| Honest unpaid | Clips short of target | Guessers who pass traps, excluded |"
    )
    print("| --- " * 6 + "|")
    for seed, (title, (preset, changes)) in enumerate(PROTOCOLS.items()):
        make = partial(live_study, owner, preset, conditions=CONDITIONS, **changes)
        with transaction.atomic():
            study = make(sources=SOURCES)
            usual = run_crowd(study, bad=0.15, drop_outs=0.3, seed=seed)
            short = study.items.filter(done__lt=F("wanted")).count()
            sly = run_crowd(make(sources=SOURCES // 2), bad=0.15, kinds=["sly"], seed=seed)
            transaction.set_rollback(True)
        bad, honest = sum(usual.finished[kind] for kind in BAD_KINDS), usual.finished["honest"]
        print(
            f"| {title} | {usual.share_excluded(*BAD_KINDS):.1%} of {bad} "
            f"| {usual.share_excluded('honest'):.1%} of {honest} "
            f"| {usual.unpaid['honest'] / honest:.1%} | {short} "
            f"| {sly.share_excluded('sly'):.0%} of {sly.finished['sly']} |"
        )


def real(owner: Any) -> None:
    import numpy as np

    from tests.support.needs import SHARED_DATA
    from tests.support.real_raters import SETS, screen_real_raters

    print("\n| Published votes | Real sessions excluded | Added guessers excluded |")
    print("| --- " * 3 + "|")
    for name in SETS:
        runs = [screen_real_raters(SHARED_DATA / name, seed) for seed in range(3)]
        guesser, excluded = np.concatenate(runs, axis=1)
        print(
            f"| {name.split('/')[1].split('.')[0]} "
            f"| {excluded[~guesser].mean():.1%} of {(~guesser).sum()} "
            f"| {excluded[guesser].mean():.0%} of {guesser.sum()} |"
        )


def cpu_seconds(work: Callable[[], Any]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def size(owner: Any) -> None:
    from annotation import screening, votes
    from annotation.channels.links.services import write_payment_list
    from studies import plan, services
    from studies.models import Study
    from tests.support.studies import draft_study

    def report(what: str, target: str, work: Callable[[], Any], runs: int = 1) -> None:
        seconds = median(cpu_seconds(work) for _ in range(runs))
        figure = f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"
        print(f"| {what} | {figure} | {target} |", flush=True)

    rated, holders = Study.objects.get(), iter(range(10**9, 2 * 10**9))
    print(f"\n| {rated.stimuli.count():,} clips | CPU time | Target |\n| --- | --- | --- |")
    for preset in ("pair", "acr-hr", "quality"):
        study = draft_study(owner, preset, collection=rated.collection)
        with counted() as cost:
            report(f"Launch, preset `{preset}`", "10 s", partial(services.launch, study))
        print(f"| Its longest transaction | {cost['write_ms']:.0f} ms | 250 ms |")
        reserve = partial(lambda study: plan.reserve(study, next(holders), next(holders)), study)
        report(f"Reserve a session, preset `{preset}`", "100 ms", reserve, 21)

    payment_list = partial(write_payment_list, rated.channels.get(), 1, io.StringIO())
    report("Write the payment list", "1 s", payment_list)
    report("Read 1.5 million used votes", "", partial(votes.used_ratings, rated))
    rated.sessions.update(measures={"answers": 40, "faults": 0})
    report("Screen them, the first time", "", partial(screening.screen_study, rated))
    report("Screen them again", "", partial(screening.screen_study, rated))


def on_the_full_database() -> None:
    with opened("full"):
        from django.contrib.auth.models import User

        size(User.objects.get(username="researcher"))


def main() -> None:
    wanted = sys.argv[1:] or ["crowd", "real", "size"]
    if "size" in wanted:
        apart(on_the_full_database)
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    os.environ.pop("NITJURY_DATABASE_URL", None)
    django.setup()
    from django.contrib.auth.models import User
    from django.core.management import call_command

    call_command("migrate", verbosity=0)
    owner = User.objects.create_user("benchmark", is_staff=True)
    for part in (crowd, real):
        if part.__name__ in wanted:
            part(owner)


if __name__ == "__main__":
    main()
