import secrets

from axes.utils import reset as forget_failed_logins
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from common.refusal import Refusal


def issue_password(name: str, *, admin: bool = False, entrant: bool = False) -> str:
    """Give a user a new random password. A new user is a researcher, unless an entrant."""
    user = User.objects.filter(username=name).first() or User(username=name, is_staff=not entrant)
    password = secrets.token_urlsafe(12)
    user.set_password(password)
    user.is_staff |= admin
    user.is_superuser |= admin
    try:
        user.full_clean()
    except ValidationError as error:
        raise Refusal(" ".join(error.messages)) from error
    user.save()
    forget_failed_logins(username=name)
    return password


def login_notice() -> str:
    """How to log in. The first call creates the administrator, whose password is shown once."""
    if admin := first_administrator():
        return f"Log in as {admin}. For a new password, run: nitjury user {admin}"
    return f"Log in as admin with the password {issue_password('admin', admin=True)}"


def first_administrator() -> User | None:
    return User.objects.filter(is_superuser=True).order_by("id").first()
