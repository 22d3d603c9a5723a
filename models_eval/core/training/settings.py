"""A model's config, a frozen dataclass, to and from `key=value` and JSON; and its checks."""

import math
from collections.abc import Iterable
from dataclasses import asdict, fields, is_dataclass, replace
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from common.refusal import Refusal

YES_OR_NO = dict.fromkeys(("true", "yes", "on", "1"), True)
YES_OR_NO |= dict.fromkeys(("false", "no", "off", "0"), False)
KINDS = {bool: "true or false", int: "a whole number", float: "a number"}


def require(settings: Any, least: float, *names: str, strictly: bool = False) -> None:
    """Refuse a named setting that is below `least`, or with `strictly` equal to it."""
    for name in names:
        value = getattr(settings, name)
        if value is not None and not (value > least if strictly else value >= least):
            bound = f"more than {least}" if strictly else f"at least {least}"
            raise Refusal(f"The setting {name} is {value}. Make it {bound}.")


def require_share(settings: Any, *names: str) -> None:
    for name in names:
        if not 0 <= (value := getattr(settings, name)) <= 1:
            raise Refusal(f"The setting {name} is {value}. Make it a share from 0 to 1.")


def needs(model: str, holds: bool, what: str) -> None:
    """For a rule that ties several settings together."""
    if not holds:
        raise Refusal(f"{model} needs {what}. Change that setting.")


def with_settings(config: Any, settings: Iterable[str]) -> Any:
    """Apply settings such as `rank.steps=200` or `window=8,7,7`. The config checks them at once."""
    changes: dict[str, Any] = {}
    known = flattened(config)
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not equals:
            raise Refusal(f"The setting “{setting}” has no value. Write it as key=value.")
        if key not in known:
            raise Refusal(f"There is no setting “{key}”. Choose from {', '.join(known)}.")
        *path, last = key.split(".")
        owner, level = config, changes
        for name in path:
            owner, level = getattr(owner, name), level.setdefault(name, {})
        try:
            level[last] = _parsed(text, get_type_hints(type(owner))[last])
        except ValueError as error:
            raise Refusal(f"“{text}” does not suit {key}. Give {error}.") from error
    return with_values(config, changes)


def with_values(config: Any, values: dict[str, Any]) -> Any:
    """`config` with the values of a nested dictionary, such as `asdict` and JSON make."""
    if unknown := values.keys() - {field.name for field in fields(config)}:
        raise Refusal(f"This version has no setting “{min(unknown)}”. Upgrade Nitjury.")
    changes = {
        name: with_values(old, value) if is_dataclass(old := getattr(config, name)) else value
        for name, value in values.items()
    }
    return replace(config, **{name: _with_tuples(value) for name, value in changes.items()})


def flattened(config: Any) -> dict[str, Any]:
    """Each setting's dotted name and its value. `config` may be a dataclass or its dictionary."""
    flat: dict[str, Any] = {}
    for name, value in (config if isinstance(config, dict) else asdict(config)).items():
        if isinstance(value, dict):
            flat |= {f"{name}.{key}": inner for key, inner in flattened(value).items()}
        else:
            flat[name] = value
    return flat


def as_typed(value: Any) -> str:
    """A value as `--set` takes it."""
    if isinstance(value, tuple | list):
        return ",".join(map(as_typed, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _with_tuples(value: Any) -> Any:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value


def _parsed(text: str, kind: Any) -> Any:
    """Raises ValueError with what is wanted."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        if NoneType in arguments and text.lower() in ("none", ""):
            return None
        return _parsed(text, arguments[0])
    if origin is Literal:
        if text not in (choices := {str(choice): choice for choice in arguments}):
            raise ValueError(f"one of {', '.join(choices)}")
        return choices[text]
    if origin is tuple:
        parts = [part.strip() for part in text.strip("()[]").split(",") if part.strip()]
        kinds = arguments[:1] * len(parts) if Ellipsis in arguments else arguments
        if len(kinds) != len(parts):
            raise ValueError(f"{len(kinds)} values with commas between them")
        return tuple(map(_parsed, parts, kinds))
    if kind not in KINDS:
        return text
    try:
        value = YES_OR_NO[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        raise ValueError(KINDS[kind]) from None
    if not math.isfinite(value):
        raise ValueError(KINDS[kind])
    return value
