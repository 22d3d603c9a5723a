from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Column:
    """A column to read. Headers match whatever their case, spacing and punctuation.

    The name is tried first, then each alias in order. `category` is one-line text that repeats,
    held as a pandas categorical. An optional column may be absent. With `blanks`, an empty cell is
    read as "" or NaN; without, it is refused.
    """

    name: str
    aliases: tuple[str, ...] = ()
    kind: Literal["text", "category", "number"] = "text"
    optional: bool = False
    blanks: bool = False
    header: str = ""

    def headed(self, header: str | None) -> "Column":
        """The same column under the header that the user named, if they named one."""
        return replace(self, header=header, optional=False) if header else self

    @property
    def keys(self) -> list[str]:
        names = [self.header] if self.header else [self.name, *self.aliases]
        return [header_key(name) for name in names]


def header_key(header: str) -> str:
    return "".join(filter(str.isalnum, header.casefold())) or header.strip()


def quoted(text: object) -> str:
    """A user's text, fit for a one-line message."""
    shown = "".join(letter if letter.isprintable() else " " for letter in str(text)[:81])
    return f"“{shown[:80]}{'…' * (len(shown) > 80)}”"
