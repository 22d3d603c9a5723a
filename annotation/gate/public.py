"""The check that anyone may take. Its progress travels in its URL, so nothing is stored.

A visitor can replay a URL and guess again, which is harmless: this check admits nobody to a study.
"""

import secrets
from dataclasses import asdict, dataclass

from django.core import signing
from django.http import Http404
from django.urls import reverse
from django.utils.crypto import salted_hmac

from annotation.core.gate.requirements import Requirements
from annotation.core.gate.run import Progress, Run

SALT = "annotation.gate.public"
CODECS = ("av1", "hevc", "vp9")
MIN_MBPS = 5
ATTEMPTS = 100


@dataclass(frozen=True)
class PublicCheck:
    nonce: str
    run: Run

    @classmethod
    def begin(cls, codec: str) -> "PublicCheck":
        return cls._of(secrets.token_hex(8), codec, Progress())

    @classmethod
    def resume(cls, token: str) -> "PublicCheck":
        try:
            nonce, codec, progress = signing.loads(token, salt=SALT)
        except signing.BadSignature:
            raise Http404 from None
        return cls._of(nonce, codec, Progress(**progress))

    @classmethod
    def _of(cls, nonce: str, codec: str, progress: Progress) -> "PublicCheck":
        needs = Requirements(codecs=(codec,), min_mbps=MIN_MBPS, attempts=ATTEMPTS)
        return cls(nonce, Run(needs, salted_hmac(SALT, nonce).hexdigest(), progress))

    @property
    def url(self) -> str:
        state = [self.nonce, self.run.needs.codecs[0], asdict(self.run.progress)]
        token = signing.dumps(state, salt=SALT, compress=True)
        return reverse("annotation:public-gate", args=[token])
