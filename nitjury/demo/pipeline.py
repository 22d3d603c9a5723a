"""The demo's stages, each through the services and jobs that the admin uses."""

import itertools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from django.contrib.auth.models import User
from rich.progress import Progress

from aggregation.models import Release
from aggregation.services.releases import Options, publish, queue_release
from annotation.models import Vote
from common import storage
from common.jobs.sweeper import PERIODIC_KEY
from common.models import Job
from common.refusal import Refusal
from ingest.models import Collection, Source
from ingest.services import create_collection, import_folder, set_details
from models_eval.services.boards import queue_baselines
from nitjury.demo.crowd import SimulatedRater
from nitjury.demo.scenes import draw_clips
from nitjury.supervisor import Installation
from nitjury.workflows import close_study
from studies import plan
from studies import services as studies
from studies.models import Study
from transcode.services import queue_ladder

DRAWN_CLIPS = {"licence": "CC0-1.0", "author": "Drawn by the Nitjury demo", "consent": True}
# With so few sources, the usual 20% would leave one to test on.
SPLIT_SHARES = (50, 15, 35)
VOTES_PER_CLIP = 16
CLIPS_PER_SESSION = 10
# More raters than this at once would outrun the limit on arrivals from one address.
MOST_RATERS = 250


class Demo:
    def __init__(self, installation: Installation, bars: Progress, owner: User) -> None:
        self.installation, self.bars, self.owner = installation, bars, owner
        names = itertools.chain(["demo"], (f"demo-{n}" for n in itertools.count(2)))
        self.name = next(n for n in names if not Collection.objects.filter(name=n).exists())

    def collect(self, folder: Path | None) -> Collection:
        collection = create_collection(self.name, self.owner)
        with storage.scratch_folder() as scratch:
            if folder is None:
                bar = self.bars.add_task("Drawing HDR clips", total=None)
                draw_clips(scratch)
                self.bars.update(bar, total=1, completed=1)
            self._run_jobs(
                "Checking sources", lambda: import_folder(collection, folder or scratch, self.owner)
            )
        if folder is None:
            set_details(collection.sources.all(), self.owner, **DRAWN_CLIPS)
        for source in collection.sources.filter(state=Source.State.REFUSED):
            self.bars.console.print(f"Refused {source}: {source.problem}", markup=False)
        if not collection.sources.filter(state=Source.State.ACCEPTED).exists():
            raise Refusal(f"No clip in {folder} is usable HDR. 'nitjury probe' tells why.")
        self._run_jobs("Encoding ladders", lambda: queue_ladder(collection, user=self.owner))
        return collection

    def simulated_study(self, collection: Collection) -> Study:
        name = f"{self.name}: simulated crowd"
        study = self._launch(collection, name, simulated=True, training_clips=1)
        self._rate(study)
        self._run_jobs("Screening and scoring", lambda: close_study(study, self.owner))
        return study

    def open_study(self, collection: Collection) -> Study:
        return self._launch(collection, f"{self.name}: try it", simulated=False, training_clips=2)

    def release(self, study: Study) -> Release:
        options = Options(title="Nitjury demo", licence="CC0-1.0", shares=SPLIT_SHARES)
        self._run_jobs(
            "Making the release",
            lambda: queue_release([study], self.name, self.owner, options=options),
        )
        release = Release.objects.get(name=self.name)
        publish(release)
        self._run_jobs(
            "Ranking the baselines", lambda: queue_baselines(release, self.owner), needed=False
        )
        return release

    def _launch(
        self, collection: Collection, name: str, *, simulated: bool, training_clips: int
    ) -> Study:
        study = studies.create_study(
            collection,
            name,
            self.owner,
            simulated=simulated,
            votes_per_clip=VOTES_PER_CLIP,
            clips_per_session=CLIPS_PER_SESSION,
            training_clips=training_clips,
        )
        studies.launch(study)
        return study

    def _rate(self, study: Study) -> None:
        wanted = plan.progress(study).wanted
        count = min(max(math.ceil(wanted / CLIPS_PER_SESSION), VOTES_PER_CLIP), MOST_RATERS)
        votes = Vote.objects.filter(session__study=study, role="test")
        bar = self.bars.add_task(f"Rating: {count} simulated raters", total=wanted)
        # Connections are not kept, so the server never closes one that a rater is about to use.
        limits = httpx.Limits(max_keepalive_connections=0)
        url = self.installation.local_url
        with httpx.Client(base_url=url, timeout=120, limits=limits, trust_env=False) as http:
            pool = ThreadPoolExecutor(count)
            raters = [pool.submit(SimulatedRater(study, http, n).take_part) for n in range(count)]
            while not all(rater.done() for rater in raters):
                self.installation.watch(0.3)
                self.bars.update(bar, completed=votes.count())
        for rater in raters:
            rater.result()
        self.bars.update(bar, completed=wanted)

    def _run_jobs(self, title: str, start: Callable[[], object], needed: bool = True) -> None:
        """Start some jobs, and wait for them and for those that they start."""
        latest = Job.objects.values_list("pk", flat=True).first() or 0
        bar = self.bars.add_task(title, total=None)
        start()
        ours = Job.objects.filter(pk__gt=latest, owner=self.owner).exclude(key=PERIODIC_KEY)
        while (jobs := list(ours.all())) and any(job.state in Job.ACTIVE for job in jobs):
            self.bars.update(bar, total=len(jobs), completed=sum(job.progress for job in jobs))
            self.installation.watch(0.2)
        if failed := [job for job in jobs if job.state != Job.State.SUCCEEDED]:
            problem = f"{failed[0].label}: {failed[0].error or 'it was cancelled.'}"
            if needed:
                raise Refusal(problem)
            self.bars.console.print(problem, markup=False)
        self.bars.update(bar, total=1, completed=1)
