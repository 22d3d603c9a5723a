"""Building blocks of admin pages: operations, panels and sub-pages.

A higher app puts its own on a lower app's page with `adds_to`.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from inspect import getdoc, getmembers_static
from typing import Any, Literal, TypeVar

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from unfold.admin import ModelAdmin

from common.refusal import Refusal
from portal.access import Owned, visible
from portal.paging import KeysFirstPaginator

Method = TypeVar("Method", bound=Callable[..., Any])


def always(subject: Any) -> bool:
    return True


@dataclass(frozen=True, kw_only=True)
class Part:
    title: str = ""
    when: Callable[[Any], bool] = always
    order: int = 50
    admins_only: bool = False

    do_not_call_in_templates = True

    def is_for(self, request: HttpRequest) -> bool:
        return request.user.is_superuser or not self.admins_only

    def __call__(self, method: Method) -> Method:
        method.part = self  # type: ignore[attr-defined]
        return method


@dataclass(frozen=True, kw_only=True)
class Operation(Part):
    """A button that leads to a confirmation, with the method's docstring and an optional form.

    The method takes `(request, subject)`, and the valid form if there is one. It returns a message
    or a response, or raises `Refusal`. With `on_list` the button is on the list; `subject` is None.
    """

    form: type["OperationForm"] | None = None
    submit: str = ""  # The form's own button, where the title would not do.
    on_list: bool = False
    primary: bool = False


@dataclass(frozen=True, kw_only=True)
class Panel(Part):
    """A card above the form. The method takes `(request, subject)` and returns safe HTML.

    While `live(subject)` holds, the browser fetches the card again every few seconds.
    """

    live: Callable[[Any], bool] | None = None


@dataclass(frozen=True, kw_only=True)
class SubPage(Part):
    """A GET view under the subject's address, such as a download. With a title it has a button."""


class OperationForm(forms.Form):
    """The form of an operation. Override `prepare` to fit it to the user and the subject."""

    def __init__(self, *args: Any, request: HttpRequest, subject: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.request, self.subject = request, subject
        self.prepare()

    def prepare(self) -> None:
        pass

    def summary(self) -> str:
        """Safe HTML shown above the fields: a cost, an estimate, a list of problems."""
        return ""


@dataclass(frozen=True)
class Menu:
    """A page's place in the sidebar. The icon is a name from Material Symbols."""

    group: Literal["Clips", "Rating", "Results", "System"]
    icon: str
    order: int = 50


ADDITIONS: defaultdict[type[Model], list[type["Page"]]] = defaultdict(list)


def adds_to(model: type[Model]) -> Callable[[type["Page"]], type["Page"]]:
    """Show a class's operations, panels and sub-pages on the model's own page."""

    def add(addition: type["Page"]) -> type["Page"]:
        ADDITIONS[model].append(addition)
        return addition

    return add


def admin_url(subject: Model, view: str = "change") -> str:
    """The address of a row's admin page, or of one of its operations or sub-pages."""
    meta = subject._meta
    return reverse(f"admin:{meta.app_label}_{meta.model_name}_{view}", args=[subject.pk])


class Page(ModelAdmin):
    """An admin page that shows each researcher only the rows that they may work on."""

    menu: Menu | None = None
    change_form_outer_before_template = "portal/parts.html"
    list_before_template = "portal/buttons.html"
    show_full_result_count = False
    paginator = KeysFirstPaginator

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return visible(super().get_queryset(request), request.user)

    # Access goes by ownership, in `get_queryset`, and not by Django's model permissions.
    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    def get_form(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, **kwargs)
        for field in form.base_fields.values():
            if isinstance(field, forms.ModelChoiceField) and field.queryset is not None:
                field.queryset = self._choices(field.queryset, request.user)
        return form

    @staticmethod
    def _choices(rows: QuerySet[Any], user: Any) -> QuerySet[Any]:
        return rows.filter(is_staff=True) if isinstance(user, rows.model) else visible(rows, user)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if isinstance(obj, Owned) and not change:
            obj.owner_id = request.user.pk  # type: ignore[assignment]
        super().save_model(request, obj, form, change)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        *going, protected = super().get_deleted_objects(objs, request)
        # What stands in the way may be someone else's, so it is counted and not named.
        return *going, [f"{len(protected):,} rows that depend on it"] if protected else []

    @cached_property
    def methods(self) -> dict[str, Any]:
        pages = [self, *(page(self.model, self.admin_site) for page in ADDITIONS[self.model])]
        found = [
            (name, getattr(page, name))
            for page in pages
            for name, _ in getmembers_static(type(page), lambda member: hasattr(member, "part"))
        ]
        return dict(sorted(found, key=lambda named: named[1].part.order))

    @cached_property
    def parts(self) -> dict[str, Part]:
        return {name: method.part for name, method in self.methods.items()}

    def get_urls(self) -> list[URLPattern]:
        return [
            path(
                f"{name}/" if _is_on_list(part) else f"<int:object_id>/{name}/",
                self.admin_site.admin_view(partial(self._serve_part, name)),
                name=self._url_name(name),
            )
            for name, part in self.parts.items()
        ] + super().get_urls()

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if subject := context["original"]:
            context["buttons"] = self._buttons(request, subject)
            context["panels"] = [
                self._panel(name, part, request, subject)
                for name, part in self.parts.items()
                if isinstance(part, Panel) and part.is_for(request) and part.when(subject)
            ]
        return super().render_change_form(request, context, *args, **kwargs)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> TemplateResponse:
        context = {"buttons": self._buttons(request, None), **(extra_context or {})}
        return super().changelist_view(request, context)

    def _url_name(self, view: str) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_{view}"

    def _url(self, view: str, subject: Any) -> str:
        return admin_url(subject, view) if subject else reverse(f"admin:{self._url_name(view)}")

    def _buttons(self, request: HttpRequest, subject: Any) -> list[dict[str, Any]]:
        return [
            {"part": part, "url": self._url(name, subject)}
            for name, part in self.parts.items()
            if part.title and not isinstance(part, Panel) and part.is_for(request)
            if _is_on_list(part) == (subject is None) and part.when(subject)
        ]

    def _panel(self, name: str, part: Panel, request: HttpRequest, subject: Any) -> dict[str, Any]:
        return {
            "title": part.title,
            "body": self.methods[name](request, subject),
            "live_url": self._url(name, subject) if part.live and part.live(subject) else "",
        }

    def _serve_part(
        self, name: str, request: HttpRequest, object_id: int | None = None
    ) -> HttpResponseBase:
        part, subject = self.parts[name], None
        if not (self.has_view_permission(request) and part.is_for(request)):
            raise PermissionDenied
        if object_id is not None and not (subject := self.get_object(request, str(object_id))):
            raise Http404
        if isinstance(part, Panel):
            panel = self._panel(name, part, request, subject) if part.when(subject) else None
            return TemplateResponse(request, "portal/panel.html", {"panel": panel})
        back = self._url("change" if subject else "changelist", subject)
        try:
            if not part.when(subject):
                raise Refusal(f"“{part.title or name}” is not available in the present state.")
            if isinstance(part, Operation):
                return self._operate(name, part, request, subject, back)
            return self.methods[name](request, subject)
        except Refusal as refusal:
            messages.error(request, str(refusal))
            return redirect(back)

    def _operate(
        self, name: str, part: Operation, request: HttpRequest, subject: Any, back: str
    ) -> HttpResponseBase:
        method = self.methods[name]
        sent = (request.POST, request.FILES) if request.method == "POST" else ()
        form = (part.form or OperationForm)(*sent, request=request, subject=subject)
        if form.is_valid():
            try:
                outcome = method(request, subject, *([form] if part.form else []))
            except Refusal as refusal:
                form.add_error(None, str(refusal))
            else:
                if subject:
                    self.log_change(request, subject, part.title)
                if isinstance(outcome, HttpResponseBase):
                    return outcome
                messages.success(request, outcome)
                return redirect(back)
        context = {"form": form, "explanation": getdoc(method), "back": back, "submit": part.submit}
        return self.render_page(request, subject, part.title, "portal/operation.html", context)

    def render_page(
        self, request: HttpRequest, subject: Any, title: str, template: str, context: dict[str, Any]
    ) -> TemplateResponse:
        """Render a template that extends "admin/base_site.html"."""
        page = {"opts": self.opts, "original": subject, "title": title}
        return TemplateResponse(
            request, template, self.admin_site.each_context(request) | page | context
        )


class ReadOnlyPage(Page):
    """Rows that only services write."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def _is_on_list(part: Part) -> bool:
    return isinstance(part, Operation) and part.on_list
