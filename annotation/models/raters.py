import secrets

from django.db import models


def new_pseudonym() -> str:
    return f"r{secrets.token_hex(6)}"


class Rater(models.Model):
    """A person who rates. Whatever identifies them lives in their channel's own table."""

    pseudonym = models.CharField(max_length=200, unique=True, default=new_pseudonym)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.pseudonym
