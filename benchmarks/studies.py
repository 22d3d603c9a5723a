"""Screening on simulated and real raters, and studies at the size of Beyond8Bits.

`python -m benchmarks.studies [crowd] [real] [size]` runs the named parts, or all of them.
"""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from random import Random
from statistics import median
from typing import Any

import django

CONDITIONS = ["360p", "480p", "720p_low", "720p", "1080p_low", "1080p", "reference"]
PROTOCOLS: dict[str, tuple[str, dict[str, Any]]] = {
    "ACR, slider": ("quality", {"votes_per_clip": 35}),
    "ACR, five points": ("acr", {"votes_per_clip": 35}),
    "ACR, hidden reference": ("acr-hr", {"votes_per_clip": 35}),
    "DCR": ("dcr", {}),
    "CCR": ("ccr", {}),
    "Pairs": ("pair", {}),
    "Pairs, 195 answers a source": ("pair", {"comparisons_per_source": 195}),
}
SOURCES, FULL_SOURCES, FULL_CLIPS, FULL_VOTES = 80, 6861, 44_276, 35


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
    from django.test import Client

    from annotation import screening, votes
    from portal.pages import admin_url
    from studies import plan, services
    from tests.support.studies import draft_study, make_collection
    from transcode.models import Rendition

    def report(what: str, target: str, work: Callable[[], Any], runs: int = 1) -> None:
        seconds = median(cpu_seconds(work) for _ in range(runs))
        figure = f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"
        print(f"| {what} | {figure} | {target} |", flush=True)

    collection = make_collection(owner, FULL_SOURCES, CONDITIONS)
    surplus = Rendition.objects.filter(condition="1080p").values("pk")
    Rendition.objects.filter(pk__in=surplus[: 7 * FULL_SOURCES - FULL_CLIPS]).delete()
    print(f"\n| {FULL_CLIPS:,} clips | CPU time | Target |\n| --- | --- | --- |")
    client, holders = Client(SERVER_NAME="localhost"), iter(range(10**9, 2 * 10**9))
    client.force_login(owner)

    def page(address: str) -> None:
        assert client.get(address).status_code == 200, address

    for preset in ("pair", "acr-hr", "quality"):
        study = draft_study(owner, preset, collection=collection)
        if preset == "quality":
            report("Page of the draft", "300 ms", partial(page, admin_url(study)), 3)
        report(f"Launch, preset `{preset}`", "10 s", partial(services.launch, study))
        reserve = partial(lambda study: plan.reserve(study, next(holders), next(holders)), study)
        report(f"Reserve a session, preset `{preset}`", "100 ms", reserve, 21)

    fill(study)
    report("Read 1.5 million used votes", "", partial(votes.used_ratings, study))
    report("Screen them, the first time", "", partial(screening.screen_study, study))
    report("Screen them again", "", partial(screening.screen_study, study))
    for title, address in {
        "Page of the study, with its dashboard": admin_url(study),
        "List of studies": "/admin/studies/study/",
        "List of clips": f"/admin/studies/stimulus/?study={study.pk}",
        "List of sessions": "/admin/annotation/session/",
        "List of raters": "/admin/annotation/rater/",
        "Page of a rater": admin_url(study.sessions.first().rater),
    }.items():
        report(title, "300 ms", partial(page, address), 3)


def fill(study: Any) -> None:
    """Sessions of 40 votes from 6,000 raters, written in bulk."""
    from django.db import transaction
    from django.utils import timezone

    from annotation.imports import add_votes
    from annotation.models import Rater, Session

    random, clips = Random(0), list(study.stimuli.values_list("pk", flat=True))
    queue = [clip for _ in range(FULL_VOTES) for clip in random.sample(clips, len(clips))]
    done = {"state": "finished", "trial_count": 40, "use": True, "ended_at": timezone.now()}
    with transaction.atomic():
        raters = Rater.objects.bulk_create(Rater() for _ in range(6000))
        sessions = Session.objects.bulk_create(
            Session(
                study=study, rater=raters[n % 6000], measures={"answers": 40, "faults": 0}, **done
            )
            for n in range(len(queue) // 40 + 1)
        )
        add_votes(
            (sessions[at // 40].pk, clip, None, clip % 50 + random.randrange(50))
            for at, clip in enumerate(queue)
        )
        study.items.update(done=FULL_VOTES, need=0)


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    os.environ.pop("NITJURY_DATABASE_URL", None)
    django.setup()
    from django.contrib.auth.models import User
    from django.core.management import call_command

    call_command("migrate", verbosity=0)
    owner = User.objects.create_user("benchmark", is_staff=True)
    for part in (crowd, real, size):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part(owner)


if __name__ == "__main__":
    main()
