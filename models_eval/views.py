"""The public leaderboards."""

import io

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db.models import Count, Max, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from aggregation.models import Release
from common.refusal import Refusal
from common.tables import write_csv
from models_eval import board_tables as tables
from models_eval.core.evaluation.labels import is_relative
from models_eval.core.evaluation.report import TITLES, cautions
from models_eval.models import Board, Entry
from models_eval.services import boards

signed_in = login_required(login_url="models_eval:sign_in")


class SubmissionForm(forms.Form):
    name = forms.CharField(
        label="Model name",
        max_length=100,
        help_text="A file takes the place of your earlier one with the same name.",
    )
    file = forms.FileField(label="Predictions", help_text="CSV, TSV, Excel or Parquet.")
    description = forms.CharField(
        max_length=500, required=False, help_text="Optional: the paper, and the training data."
    )
    lower_is_better = forms.BooleanField(
        label="Lower predictions mean better clips", required=False
    )


@require_safe
def board_list(request: HttpRequest) -> HttpResponse:
    shown = Q(board__entries__withdrawn=False)
    releases = (
        Release.objects.filter(published=True)
        .defer("plots", "files", "options")
        .annotate(
            entry_count=Count("board__entries", filter=shown),
            best=Max("board__entries__srcc", filter=shown),
        )
        .order_by("-id")
    )
    tasks = {
        title: [release for release in releases if release.task == task]
        for task, title in Release.Task.choices
    }
    context = {"tasks": {title: found for title, found in tasks.items() if found}}
    return render(request, "models_eval/boards/list.html", context)


@require_safe
def board(request: HttpRequest, name: str) -> HttpResponse:
    board = _board(request, name)
    context = tables.ranking(board, request.GET.get("sort", "")) | {
        "ceiling": board.ceiling and tables.cells(board.ceiling, board),
        "reported": board.reported.all(),
        "cautions": [] if board.release.withheld else cautions(board.clips, board.sources),
    }
    return _page(request, "board", board, context)


@require_safe
def entry(request: HttpRequest, name: str, entry_id: int) -> HttpResponse:
    board = _board(request, name)
    entry = _entry(board, entry_id)
    context = {
        "entry": entry,
        "cells": tables.cells(entry.report, board, TITLES),
        "slices": tables.slices(entry),
        "may_withdraw": boards.may_withdraw(entry, request.user),
    }
    return _page(request, "entry", board, context)


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def submit(request: HttpRequest, name: str) -> HttpResponse:
    board, user = _board(request, name), request.user
    assert user.is_authenticated
    form = SubmissionForm(request.POST, request.FILES) if request.POST else SubmissionForm()
    if form.is_valid():
        try:
            entry = boards.submit(board.release, user=user, **form.cleaned_data)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            notes = entry.report.get("warnings", []) if entry.srcc <= 0 else []
            messages.success(request, " ".join([f"“{entry}” has rank {entry.rank}.", *notes[:1]]))
            return redirect(board)
    try:
        left, closed = boards.check_allowance(board, user), board.problem
    except boards.LimitReached as limit:
        left, closed = 0, board.problem or str(limit)
    return _page(request, "submit", board, {"form": form, "left": left, "closed": closed})


@signed_in
@require_POST
def withdraw(request: HttpRequest, name: str, entry_id: int) -> HttpResponse:
    board, user = _board(request, name), request.user
    assert user.is_authenticated
    entry = _entry(board, entry_id)
    if not boards.may_withdraw(entry, user):
        raise Http404
    boards.withdraw(entry, user)
    messages.success(request, f"“{entry}” is withdrawn.")
    return redirect(board)


@require_safe
def template_file(request: HttpRequest, name: str) -> HttpResponse:
    """The test clips' names, with an empty column to fill in."""
    import pandas as pd

    release = get_object_or_404(boards.open_releases(request.user), name=name)
    names = release.clips.filter(split="test").values_list("stimulus", flat=True)
    write_csv(pd.DataFrame({"video": sorted(names), "prediction": ""}), text := io.StringIO())
    disposition = content_disposition_header(True, f"{release.name}-predictions.csv")
    return HttpResponse(
        text.getvalue(), "text/csv; charset=utf-8", headers={"Content-Disposition": disposition}
    )


def _board(request: HttpRequest, name: str) -> Board:
    releases = boards.open_releases(request.user).defer("plots")
    return boards.board_of(get_object_or_404(releases, name=name))


def _entry(board: Board, entry_id: int) -> Entry:
    return get_object_or_404(board.entries.filter(withdrawn=False), pk=entry_id)


def _page(request: HttpRequest, page: str, board: Board, context: tables.Row) -> HttpResponse:
    release = board.release
    shared = {"board": board, "release": release, "within": is_relative(release.manifest)}
    return render(request, f"models_eval/boards/{page}.html", shared | context)
