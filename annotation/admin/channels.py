from typing import Any

from django.contrib import admin
from django.db.models import Count, F, Q, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header

from annotation.admin import channel_forms as forms
from annotation.channels import budget, demand, restored, services
from annotation.channels.jobs import queue_sync
from annotation.channels.links import services as links
from annotation.channels.providers import provider_of
from annotation.models import Channel, LedgerEntry, Submission
from portal.pages import Menu, Operation, Page, Panel, ReadOnlyPage, SubPage, adds_to, admin_url
from studies.models import Study

State = Channel.State


def is_draft(channel: Channel) -> bool:
    return channel.state == State.DRAFT


def is_launched(channel: Channel) -> bool:
    return not is_draft(channel)


def is_running(channel: Channel) -> bool:
    return channel.state in (State.OPEN, State.PAUSED)


def is_market(channel: Channel) -> bool:
    return provider_of(channel).is_market


def is_pricing(channel: Channel) -> bool:
    return is_market(channel) and not channel.synced_at


def is_by_link(channel: Channel) -> bool:
    return is_launched(channel) and not is_market(channel)


def is_by_invitation(channel: Channel) -> bool:
    return is_by_link(channel) and channel.invitations_only


def is_on_hold(channel: Channel) -> bool:
    return channel.on_hold


def has_unpaid_list(channel: Channel) -> bool:
    return is_by_link(channel) and channel.entries.filter(state=LedgerEntry.State.SENT).exists()


def _csv(name: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(content_type="text/csv; charset=utf-8", headers=headers)


@admin.register(Channel)
class ChannelPage(ReadOnlyPage):
    menu = Menu("Rating", "campaign", 15)
    list_display = ["__str__", "study", "state", "reward", "cap", "notice"]
    list_filter = ["provider", "state"]
    list_select_related = ["study"]
    fields = [("study", "state"), ("title", "minutes"), ("launched_by", "launched_at")]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is not None and request.user.is_staff and is_draft(obj)

    def lookup_allowed(self, lookup: str, value: Any, request: Any = None) -> bool:
        # A filter typed into the address could otherwise feel out the balance or the codes.
        return lookup in ("provider__exact", "state__exact")

    def reward(self, channel: Channel) -> str:
        return channel.money(channel.reward_cents)

    @admin.display(description="Budget")
    def cap(self, channel: Channel) -> str:
        return channel.money(channel.budget_cents)

    @Panel(title="Payments are on hold", when=is_on_hold, order=1)
    def hold(self, request: HttpRequest, channel: Channel) -> str:
        return "The database was restored. An administrator must check payments made since."

    @Operation(title="Lift the hold", when=is_on_hold, admins_only=True, primary=True, order=1)
    def lift_hold(self, request: Any, channel: Channel) -> str:
        """The ledger lacks whatever was listed or paid after the backup. Compare it with the
        provider's site or your own records, mark paid lists as paid, and lower the budget by what
        is missing. Entries that could pay twice stay held, each until you resolve it."""
        restored.lift_hold(channel, request.user)
        queue_sync(channel)
        return "The hold is lifted."

    @Panel(title="Expected cost", when=is_draft, live=is_pricing)
    def cost(self, request: HttpRequest, channel: Channel) -> str:
        return forms.cost_report(channel)

    @Panel(title="Recruiting and pay", when=is_launched, live=is_running, order=10)
    def standing(self, request: HttpRequest, channel: Channel) -> str:
        provider, room = provider_of(channel), budget.room(channel)
        counts = dict(channel.submissions.values_list("status").annotate(Count("pk")))
        cents = {
            "Paid, with fees rounded up": budget.spent(channel),
            "Committed": budget.committed(channel),
            "Budget": channel.budget_cents,
            "Reward": channel.reward_cents,
        }
        if request.user.is_superuser and channel.balance_cents is not None:
            cents["Account balance"] = channel.balance_cents
        context = {
            "channel": channel,
            "market": provider.is_market,
            "figures": {name: channel.money(amount) for name, amount in cents.items()},
            "statuses": {one.label: counts[one] for one in Submission.Status if one in counts},
            "places": demand.listed_places(channel),
            "to_review": channel.submissions.filter(reviewed=False).exclude(concern="").count(),
            "to_resolve": channel.entries.filter(LedgerEntry.FOR_A_PERSON).count(),
            "auto_approval": provider.auto_approval,
            "short": is_running(channel)
            and room < channel.terms.cost(1, channel.terms.screen_outs_beside(1))
            and demand.sessions_wanted(channel.study) > demand.free_places(provider),
        }
        return render_to_string("annotation/admin/channel.html", context)

    @Panel(title="Payment lists", when=is_by_link, order=20)
    def payment_lists(self, request: HttpRequest, channel: Channel) -> str:
        lists = (
            channel.entries.filter(~Q(payment_list=None) | Q(state=LedgerEntry.State.INTENDED))
            .values(number=F("payment_list"))
            .annotate(
                count=Count("pk"),
                cents=Sum("amount_cents"),
                unpaid=Count("pk", ~Q(state=LedgerEntry.State.DONE)),
            )
            .order_by(F("number").desc(nulls_first=True))
        )
        context = {
            "lists": [{**row, "total": channel.money(row["cents"])} for row in lists],
            "url": admin_url(channel, "payment_list"),
        }
        return render_to_string("annotation/admin/payment_lists.html", context)

    @Operation(title="Launch", when=is_draft, form=forms.LaunchForm, primary=True, order=10)
    def launch(self, request: Any, channel: Channel, form: forms.LaunchForm) -> str:
        """Launching fixes the terms. Raters are recruited until the study is full or the budget is
        committed, and those who pass the checks for pay are paid without further approval."""
        services.launch(channel, request.user, form.cleaned_data["confirmed"])
        return "The channel is launched."

    @Operation(
        title="Set terms", submit="Save terms", when=is_draft, form=forms.TermsForm, order=11
    )
    def set_terms(self, request: HttpRequest, channel: Channel, form: forms.TermsForm) -> str:
        services.change_terms(channel, **form.cleaned_data)
        return "The terms are saved."

    @Operation(title="Pause", when=lambda channel: channel.state == State.OPEN, order=20)
    def pause(self, request: HttpRequest, channel: Channel) -> str:
        """Nobody new can take a place. Those who have one go on, and are paid."""
        services.pause(channel)
        return "The channel is paused."

    @Operation(title="Resume", when=lambda channel: channel.state == State.PAUSED, order=20)
    def resume(self, request: HttpRequest, channel: Channel) -> str:
        """Recruit again, within the budget."""
        services.resume(channel)
        return "The channel is open."

    @Operation(title="Close channel", when=is_running, order=21)
    def close(self, request: HttpRequest, channel: Channel) -> str:
        """Stop recruiting for good. Work that is done or under way is still paid."""
        services.close(channel)
        return "The channel is closed."

    @Operation(title="Set budget", when=is_launched, form=forms.BudgetForm, order=22)
    def set_budget(self, request: Any, channel: Channel, form: forms.BudgetForm) -> str:
        """While the study needs raters, an open channel spends a raised budget at once."""
        services.set_budget(channel, request.user, form.cleaned_data["cents"])
        return "The budget is set."

    @Operation(title="Sync", when=is_market, order=23)
    def sync(self, request: HttpRequest, channel: Channel) -> str:
        """Ask the provider now. An open channel does that every minute anyway."""
        queue_sync(channel)
        return "The sync is queued."

    @Operation(title="Invite", when=is_by_invitation, form=forms.InviteForm, order=30)
    def invite(self, request: HttpRequest, channel: Channel, form: forms.InviteForm) -> str:
        """Each person gets a link of their own. Download the links, and send them yourself."""
        return f"New invitations: {links.invite(channel, form.cleaned_data['names'].splitlines())}."

    @SubPage(title="Download invitations", when=is_by_invitation, order=31)
    def invitations(self, request: HttpRequest, channel: Channel) -> HttpResponse:
        response: Any = _csv(f"invitations-{channel.pk}.csv")
        links.write_invitations(channel, response)
        return response

    @Operation(title="Erase an invitee", when=is_by_invitation, form=forms.NameForm, order=40)
    def erase_invitee(self, request: Any, channel: Channel, form: forms.NameForm) -> str:
        """Their name and link are deleted. Any votes and amounts stay. This cannot be undone."""
        links.erase_invitation(channel, form.cleaned_data["name"], request.user)
        return "The invitee is erased."

    @Operation(title="Check codes", when=is_by_link, form=forms.CodesForm, order=32)
    def check_codes(self, request: HttpRequest, channel: Channel, form: Any) -> HttpResponse:
        """Paste the codes that raters handed in, to see which are real and which are paid."""
        context = {"checked": links.check_codes(channel, form.cleaned_data["codes"])}
        return self.render_page(request, channel, "Codes", "annotation/admin/codes.html", context)

    @Operation(title="Make a payment list", when=is_by_link, order=33)
    def make_payment_list(self, request: Any, channel: Channel) -> str:
        """Everything that is owed goes on a new list, and will never be on another."""
        return f"List {links.make_payment_list(channel, request.user)} is ready to download."

    @SubPage(when=is_by_link)
    def payment_list(self, request: HttpRequest, channel: Channel) -> HttpResponse:
        given = request.GET.get("number", "")[:9]
        number = int(given) if given.isdecimal() else 0
        response: Any = _csv(f"payments-{channel.pk}-{number}.csv")
        links.write_payment_list(channel, number, response)
        return response

    @Operation(title="Mark a list paid", when=has_unpaid_list, form=forms.PaidListForm, order=34)
    def mark_paid(self, request: Any, channel: Channel, form: forms.PaidListForm) -> str:
        """Do this once everyone on the list has their money."""
        links.mark_list_paid(channel, form.cleaned_data["number"], request.user)
        return "The list is marked as paid."


def can_recruit(study: Study) -> bool:
    return study.state != Study.State.CLOSED and study.collection_id is not None


@adds_to(Study)
class StudyChannels(Page):
    @Operation(title="Recruit", when=can_recruit, form=forms.ProviderForm, order=15)
    def recruit(self, request: HttpRequest, study: Study, form: Any) -> HttpResponse:
        """Add a channel. It is a draft, and costs nothing, until it is launched."""
        channel = services.create_channel(study, form.cleaned_data["provider"])
        return redirect(admin_url(channel, "set_terms"))

    @Panel(title="Channels", when=lambda study: study.channels.exists(), order=12)
    def channels(self, request: HttpRequest, study: Study) -> str:
        context = {"channels": study.channels.order_by("pk")}
        return render_to_string("annotation/admin/study_channels.html", context)
