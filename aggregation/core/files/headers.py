"""Tell the votes of a wide table from the summaries and facts that researchers keep beside them."""

import re
from collections.abc import Sequence

from common.tables.columns import header_key

SPREADS = {
    *("std", "stdev", "stddev", "sd", "sos", "var", "variance", "deviation", "error", "se", "sem"),
    *("stderr", "ci", "confidence"),
}
SUMMARIES = SPREADS | {
    *("mos", "dmos", "mean", "average", "avg", "median", "score", "sum", "total", "count"),
    *("min", "max", "minimum", "maximum", "n", "votes", "raters"),
}
# These go with a summary, as in "95% CI (lower)" or "Std. dev. of MOS".
QUALIFIERS = {
    *("low", "high", "lo", "hi", "lower", "upper", "interval", "standard", "st", "dev", "err"),
    *("opinion", "overall", "grand", "raw", "z", "of", "all", "num", "number", "no", "subjects"),
}
MEASURES = {
    *("age", "timestamp", "duration", "year", "size", "bitrate", "kbps", "mbps", "width", "height"),
    *("resolution", "fps", "framerate", "qp", "crf", "psnr", "ssim", "vmaf", "bitdepth"),
}
FACTS = MEASURES | {"", "id", "index", "no", "unnamed0", "ref", "isreference"}

_WORDS = re.compile(r"[^\W\d_]+|\d+")
_CAPITAL_INSIDE = re.compile(r"(?<=[a-z])(?=[A-Z])")


def are_summaries(names: Sequence[str]) -> list[bool]:
    # Among raters or clips named A, B, C, the N is no count.
    lettered = sum(len(name) == 1 and name.isalpha() for name in names) > 1
    return [_is_summary(name) and not (lettered and len(name) == 1) for name in names]


def is_average(header: str) -> bool:
    starts_so = header_key(header).startswith(("mos", "score", "mean"))
    return starts_so and SPREADS.isdisjoint(_words(header))


def is_fact(header: str, among_raters: bool) -> bool:
    """A clip's name may tell its settings, as forest_crf_30 does. A rater's never does."""
    return header_key(header) in FACTS or (among_raters and not MEASURES.isdisjoint(_words(header)))


def _is_summary(name: str) -> bool:
    words = _words(name)
    if words & {"ci", "confidence"}:
        words -= {"90", "95", "99"}
    is_phrase = bool(words & SUMMARIES) and words <= SUMMARIES | QUALIFIERS
    return is_phrase or header_key(name) in SUMMARIES


def _words(name: str) -> set[str]:
    return set(_WORDS.findall(_CAPITAL_INSIDE.sub(" ", name).casefold()))
