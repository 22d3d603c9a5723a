from annotation.models.channels import Channel, Listing, Submission, Worker
from annotation.models.decisions import Block, Override, Screening
from annotation.models.gate import DeviceCheck
from annotation.models.ledger import LedgerEntry
from annotation.models.raters import Rater
from annotation.models.sessions import Session
from annotation.models.trials import ClipReport, Role, Trial, Vote

__all__ = [
    "Block",
    "Channel",
    "ClipReport",
    "DeviceCheck",
    "LedgerEntry",
    "Listing",
    "Override",
    "Rater",
    "Role",
    "Screening",
    "Session",
    "Submission",
    "Trial",
    "Vote",
    "Worker",
]
