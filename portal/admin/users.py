from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import Group, User
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm

from portal.pages import Menu

admin.site.unregister([User, Group])


@admin.register(User)
class UserPage(UserAdmin[User], ModelAdmin):
    menu = Menu("System", "group", 90)
    form, add_form, change_password_form = UserChangeForm, UserCreationForm, AdminPasswordChangeForm
    list_display = ["username", "email", "is_active", "is_staff", "is_superuser"]
    list_filter = ["is_active", "is_staff"]
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
        (
            "Access",
            {
                "description": "Staff are researchers. Others can only submit to leaderboards.",
                "fields": ["is_active", "is_staff", "is_superuser"],
            },
        ),
    ]
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2"]}), fieldsets[1]]
