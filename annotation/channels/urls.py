from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from annotation.channels.entry import wrong_link
from annotation.channels.links import pages as links
from annotation.channels.mturk import pages as mturk
from annotation.channels.prolific import pages as prolific
from annotation.channels.prolific.webhooks import receive
from annotation.models import Channel
from annotation.rating import limits
from annotation.rating.pages import message_page

DOORS: dict[str, Callable[[HttpRequest, Channel], HttpResponse]] = {
    "links": links.arrive,
    "mturk": mturk.arrive,
    "prolific": prolific.arrive,
}


@csrf_exempt
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def join(request: HttpRequest, public_id: str) -> HttpResponse:
    launched = Channel.objects.exclude(state=Channel.State.DRAFT).select_related("study")
    if not (channel := launched.filter(public_id=public_id).first()):
        return wrong_link(request, "Check that you have the whole link, or ask who sent it.")
    if request.method == "POST" and limits.arrivals.exceeded(request.META.get("REMOTE_ADDR", "")):
        return message_page(request, "Too many arrivals", "Wait a minute, then try again.", 429)
    return DOORS[channel.provider](request, channel)


urlpatterns = [
    path("join/<slug:public_id>/", join),
    path("hooks/prolific/", receive),
]
