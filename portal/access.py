"""Who may see what. The admin, the API and every file view ask `visible`."""

from typing import Any, TypeVar

from django.apps import apps
from django.conf import settings
from django.db import models
from django.db.models import Q, QuerySet

from common.models import Job

Row = TypeVar("Row", bound=models.Model)


class Owned(models.Model):
    """Something that its owner and its members work on, and that nobody else sees."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.PROTECT, related_name="+")
    members = models.ManyToManyField(
        settings.AUTH_USER_MODEL,
        blank=True,
        related_name="+",
        help_text="Other researchers who may see and change this.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True


def visible(rows: QuerySet[Row], user: Any) -> QuerySet[Row]:
    """Narrow rows to those that the user may work on.

    A model is `Owned`, or has an `owner`, or names the way to an `Owned` row in `OWNED_THROUGH`
    (such as "source__collection"). A job goes with its subject. Any other model is for
    administrators alone.
    """
    model: Any = rows.model
    if not (user.is_active and user.is_staff):
        return rows.none()
    if user.is_superuser:
        return rows
    if model is Job:
        return rows.filter(_jobs_for(user))
    if path := getattr(model, "OWNED_THROUGH", None):
        for step in path.split("__"):
            model = model._meta.get_field(step).related_model
        return rows.filter(**{f"{path}__in": visible(model.objects.all(), user)})
    if issubclass(model, Owned):
        shared = model._default_manager.filter(members=user).values("pk")
        return rows.filter(Q(owner=user) | Q(pk__in=shared))
    return rows.filter(owner=user) if hasattr(model, "owner") else rows.none()


def _jobs_for(user: Any) -> Q:
    allowed = Q(subject_model="", owner=user)
    for model in apps.get_models():
        if issubclass(model, Owned):
            subjects = visible(model._default_manager.all(), user).values("pk")
            allowed |= Q(subject_model=model._meta.label, subject_id__in=subjects)
    return allowed
