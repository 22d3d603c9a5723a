from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from portal import tokens
from portal.models import Token
from portal.pages import Menu, Operation, OperationForm, ReadOnlyPage


class TokenForm(OperationForm):
    name = forms.CharField(max_length=100, help_text="What it is for, such as “lab notebook”.")


@admin.register(Token)
class TokenPage(ReadOnlyPage):
    menu = Menu("System", "key", 50)
    list_display = fields = ["name", "owner", "created_at", "last_used_on"]
    list_select_related = ["owner"]

    @Operation(title="Make a token", form=TokenForm, on_list=True, primary=True)
    def issue(self, request: Any, subject: None, form: TokenForm) -> HttpResponse:
        """A program that has the token can do all that you can, until you revoke it."""
        token, secret = tokens.issue(request.user, form.cleaned_data["name"])
        return self.render_page(request, token, "Your token", "portal/token.html", {"key": secret})

    @Operation(title="Revoke")
    def revoke(self, request: HttpRequest, token: Token) -> HttpResponse:
        """Programs that use this token lose their access at once."""
        Token.objects.filter(pk=token.pk).delete()
        self.message_user(request, "The token is revoked.")
        return redirect("admin:portal_token_changelist")
