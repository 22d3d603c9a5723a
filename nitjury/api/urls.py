from django.urls import path, re_path
from django.views.decorators.cache import cache_page
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView
from rest_framework.routers import SimpleRouter

from aggregation.api import scores
from annotation.api import channels, pay, sessions
from models_eval.api import boards, public, training
from nitjury.api import views
from portal.api import jobs, tokens
from studies.api import Stimuli
from transcode.api import Ladders, Renditions

RESOURCES = {
    "collections": views.Collections,
    "sources": views.Sources,
    "ladders": Ladders,
    "renditions": Renditions,
    "studies": views.Studies,
    "stimuli": Stimuli,
    "sessions": sessions.Sessions,
    "overrides": sessions.Overrides,
    "votes": sessions.Votes,
    "clip-reports": sessions.ClipReports,
    "raters": sessions.Raters,
    "blocks": sessions.Blocks,
    "channels": channels.Channels,
    "submissions": pay.Submissions,
    "ledger": pay.Ledger,
    "scorings": scores.Scorings,
    "scores": scores.Scores,
    "releases": views.Releases,
    "boards": boards.Boards,
    "reported-results": boards.ReportedResults,
    "training-runs": training.TrainingRuns,
    "evaluations": training.Evaluations,
    "clip-scores": training.ClipScores,
    "jobs": jobs.Jobs,
    "tokens": tokens.Tokens,
    "public/releases": public.PublicReleases,
    "public/clips": public.PublicClips,
    "public/entries": public.PublicEntries,
}
SCHEMA_SECONDS = 600

router = SimpleRouter()
# A redirect to the address with a slash would turn a POST into a GET, which looks like success.
router.trailing_slash = "/?"
for prefix, resource in RESOURCES.items():
    router.register(prefix, resource, prefix.replace("/", "-"))

app_name = "api"
urlpatterns = [
    # The split view keeps its script out of the page, as the content security policy asks.
    path("", SpectacularSwaggerSplitView.as_view(url_name="api:schema"), name="docs"),
    path(
        "openapi.json", cache_page(SCHEMA_SECONDS)(SpectacularJSONAPIView.as_view()), name="schema"
    ),
    re_path("^login/?$", tokens.Login.as_view(), name="login"),
    *router.urls,
]
