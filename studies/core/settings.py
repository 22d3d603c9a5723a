"""Frozen groups of settings that check themselves, and from which the design form is drawn."""

import difflib
from collections.abc import Mapping
from dataclasses import MISSING, Field, dataclass, field, fields, replace
from typing import Any, Self, get_args, get_origin

from common.refusal import Refusal

MAX_TEXT = 20_000
MAX_ENTRIES = 1_000
KIND_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class BadSetting(Refusal):
    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f"The setting “{name}” {problem}")
        self.name, self.problem = name, problem


def setting(
    default: Any = MISSING,
    help: str = "",
    *,
    within: tuple[float, float] | None = None,
    choices: Mapping[str, str] | None = None,
    label: str = "",
) -> Any:
    about = {"help": help, "within": within, "choices": choices, "label": label}
    return field(default=default, metadata=about)


@dataclass(frozen=True)
class Settings:
    """Takes lists for tuples and tables for nested groups, as TOML and JSON give them."""

    def __post_init__(self) -> None:
        for one in fields(self):
            object.__setattr__(self, one.name, _checked(one, one.type, getattr(self, one.name)))
        self.check()

    def check(self) -> None:
        """Refuse combinations of settings that are each fine alone."""

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        cls._refuse_unknown(values)
        for one in fields(cls):
            if one.default is MISSING and one.name not in values:
                raise BadSetting(one.name, "is missing. Add it.")
        return cls(**values)

    def changed(self, /, **changes: Any) -> Self:
        """A copy with changes. A table changes only the named settings of a nested group."""
        self._refuse_unknown(changes)
        for name, value in changes.items():
            if isinstance(group := getattr(self, name), Settings) and isinstance(value, Mapping):
                changes[name] = group.changed(**value)
        return replace(self, **changes)

    @classmethod
    def _refuse_unknown(cls, values: Mapping[str, Any]) -> None:
        known = [one.name for one in fields(cls)]
        for name in values:
            if name not in known:
                close = difflib.get_close_matches(name.lower(), known, 1)
                remedy = f"Did you mean “{close[0]}”?" if close else f"Use: {', '.join(known)}."
                raise BadSetting(name, f"does not exist. {remedy}")


def _checked(one: Field[Any], kind: Any, value: Any) -> Any:
    if get_origin(kind) is tuple:
        if not isinstance(value, list | tuple) or len(value) > MAX_ENTRIES:
            raise BadSetting(one.name, f"must be a list of at most {MAX_ENTRIES:,} entries.")
        return tuple(_checked(one, get_args(kind)[0], entry) for entry in value)
    if issubclass(kind, Settings):
        if not isinstance(value, kind | Mapping):
            raise BadSetting(one.name, "must be a table of settings.")
        return kind.from_dict(value) if isinstance(value, Mapping) else value
    fits = isinstance(value, float | int if kind is float else kind)
    if not fits or isinstance(value, bool) != (kind is bool):
        raise BadSetting(one.name, f"must be {KIND_NAMES[kind]}, not {value!r:.40}.")
    if (within := one.metadata["within"]) and not within[0] <= value <= within[1]:
        raise BadSetting(one.name, f"must be from {within[0]:,} to {within[1]:,}.")
    if choices := one.metadata["choices"]:
        value = value.strip().lower()
        if value not in choices:
            raise BadSetting(one.name, f"must be one of: {', '.join(choices)}.")
    if kind is str:
        if len(value) > MAX_TEXT or "\0" in value:
            raise BadSetting(one.name, f"must be plain text of at most {MAX_TEXT:,} characters.")
        return "\n".join(value.splitlines()).strip()
    return kind(value)
