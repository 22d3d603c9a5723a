"""The plan of a study: which clips still need votes, and who is giving them."""

from studies.plan.reserving import NoWork, check_work, preview, reserve
from studies.plan.slots import give_back, settle
from studies.plan.targets import (
    Progress,
    add_pairs,
    add_votes,
    finish_sampling,
    is_complete,
    progress,
)

__all__ = [
    "NoWork",
    "Progress",
    "add_pairs",
    "add_votes",
    "check_work",
    "finish_sampling",
    "give_back",
    "is_complete",
    "preview",
    "progress",
    "reserve",
    "settle",
]
