from annotation.channels.interface import Provider
from annotation.channels.links.provider import Links
from annotation.channels.mturk.provider import MTurk
from annotation.channels.prolific.provider import Prolific
from annotation.models import Channel

PROVIDERS: dict[str, type[Provider]] = {"prolific": Prolific, "links": Links, "mturk": MTurk}


def provider_of(channel: Channel) -> Provider:
    return PROVIDERS[channel.provider](channel)
