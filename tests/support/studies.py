"""Studies for tests. Their renditions are rows only, unless you pass a collection of real clips."""

from ingest.models import Collection, Source
from studies import services
from tests.support.crowd_model import run_crowd
from transcode.models import Rendition

RUNGS = {"360p_200k": 200, "720p_500k": 500, "720p_2000k": 2000, "reference": None}


def make_collection(owner, sources=4, conditions=RUNGS, **rendition_fields):
    """`conditions` are names, worst first. The one called "reference" is the reference."""
    collection = Collection.objects.create(name="Clips", owner=owner)
    rows = Source.objects.bulk_create(
        Source(collection=collection, name=f"source{n:02}", state=Source.State.ACCEPTED)
        for n in range(sources)
    )
    fields = {
        "sha256": "0" * 64,
        "size_bytes": 1000,
        "codec": "av1",
        "codec_string": "av01.0.04M.10",
        "transfer": "pq",
        "bit_depth": 10,
        "width": 640,
        "height": 360,
        "frames": 60,
        "fps": 30,
        "duration": 2,
        "achieved_kbps": 200,
    }
    Rendition.objects.bulk_create(
        Rendition(
            source=source,
            condition=condition,
            is_reference=condition == "reference",
            target_kbps=RUNGS.get(condition),
            file=f"renditions/{source.pk}/{condition}.mp4",
            **fields | rendition_fields,
        )
        for source in rows
        for condition in conditions
    )
    return collection


def draft_study(owner, preset="quality", *, collection=None, sources=4, conditions=RUNGS, **design):
    collection = collection or make_collection(owner, sources, conditions)
    study = services.create_study(collection, "A study", owner, preset, **design)
    study.seed = 1
    study.save()
    return study


def live_study(owner, preset="quality", **options):
    """Takes the options of `draft_study`, and any change to the design."""
    study = draft_study(owner, preset, **options)
    services.launch(study)
    return study


def rated_study(owner, preset="quality", *, bad=0.0, drop_outs=0.0, close=False, **options):
    """A simulated study in which every clip has its votes (six, unless you say otherwise)."""
    study = live_study(owner, preset, **{"votes_per_clip": 6, "simulated": True} | options)
    run_crowd(study, bad=bad, drop_outs=drop_outs)
    if close:
        services.close(study)
    return study
