"""The values that a Python data file assigns, found by parsing it. Nothing in it is run."""

import ast
import math
from typing import Any

from common.refusal import Refusal

MAX_TEXT = 4096
NO_VALUE = {"nan", "NaN", "NAN"}


def assigned_values(source: str, wanted: set[str], name: str) -> dict[str, Any]:
    """Understands literals, names set earlier, `+` on text, path joins and NaN."""
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Refusal(f"{name} is not valid Python ({error}). Correct it.") from error
    values: dict[str, Any] = {}
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id=target)], value=node):
                try:
                    values[target] = _value(node, values)
                except (_Computed, TypeError, RecursionError):
                    _skip(statement, values, wanted, name)
            case ast.Import() | ast.ImportFrom():
                pass
            case _:
                _skip(statement, values, wanted, name)
    return values


class _Computed(Exception):
    pass


def _skip(statement: ast.stmt, values: dict[str, Any], wanted: set[str], name: str) -> None:
    """Pass over code, unless it mentions a list or a table, which it might change."""
    for node in ast.walk(statement):
        if not isinstance(node, ast.Name):
            continue
        if node.id in wanted or isinstance(values.get(node.id), tuple | dict):
            raise Refusal(
                f"{name}, line {statement.lineno}: the data is computed by code, which Nitjury "
                "does not run. Write the values out, or save the data set as JSON."
            )
        if not isinstance(node.ctx, ast.Load):
            values.pop(node.id, None)


def _value(node: ast.expr | None, known: dict[str, Any]) -> Any:
    match node:
        case ast.Constant(value=value):
            return value
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return tuple(_value(item, known) for item in items)
        case ast.Dict(keys=keys, values=items):
            return {
                _key(key, known): _path(item, known)
                if isinstance(key, ast.Constant) and key.value == "path"
                else _value(item, known)
                for key, item in zip(keys, items, strict=True)
            }
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand, known)
        case ast.Name(id=word) if word in known:
            return known[word]
        case ast.Name(id=word) | ast.Attribute(attr=word) if word in NO_VALUE:
            return math.nan
        case ast.Call(func=ast.Name(id="float"), args=[ast.Constant(value=str(word))]) if (
            word.lower() == "nan"
        ):
            return math.nan
        case ast.BinOp(op=ast.Add()) | ast.JoinedStr() | ast.Call(func=ast.Attribute(attr="join")):
            return _path(node, known)
    raise _Computed


def _key(node: ast.expr | None, known: dict[str, Any]) -> Any:
    key = _value(node, known)
    # Hashing tuples that share their parts takes exponential time.
    if isinstance(key, tuple) and any(isinstance(part, tuple) for part in key):
        raise _Computed
    return key


def _path(node: ast.expr, known: dict[str, Any]) -> str:
    """Only a path's end names the clip, so a folder that is set elsewhere may stay unknown."""
    match node:
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            text = _path(left, known) + _path(right, known)
        case ast.JoinedStr(values=parts):
            text = "".join(_path(part, known) for part in parts)
        case ast.FormattedValue(value=part, format_spec=None):
            text = _path(part, known)
        case ast.Call(args=parts):
            text = "/".join(_path(part, known) for part in parts)
        case ast.Name(id=word) if word not in known:
            text = word
        case _:
            text = _value(node, known)
    if not isinstance(text, str) or len(text) > MAX_TEXT:
        raise _Computed
    return text
