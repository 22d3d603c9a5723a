"""A page to save or send. It does not need Django."""

from html import escape
from importlib.resources import files


def standalone(title: str, body: str) -> str:
    """A whole page that needs no other file, no script and no network."""
    folder = files("portal") / "static" / "portal"
    style = "".join(
        (folder / f"{name}.css").read_text("utf-8") for name in ("components", "public")
    )
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{style}</style></head><body><main>"
        f'<h1>{escape(title)}</h1><section class="nj-card"><h2>Report</h2>\n{body}\n</section>'
        "</main></body></html>\n"
    )
