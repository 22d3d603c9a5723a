"""What each table and column of a release means."""

from ingest.core.descriptors import DESCRIPTORS

FILES = {
    "stimuli": "One row for each clip: its score, interval, split and encoding.",
    "sources": "One row for each source: split, licence, credit, colour and descriptors.",
    "ratings": "The votes that the scores come from.",
    "comparisons": "The comparisons that the scores come from.",
    "raters": "Each rater's figures, as the scoring method found them.",
    "splits": "The rows of the clips' table that are in one split.",
    "chug": "The scores in the columns of CHUG and BrightVQ.",
    "croissant": "Croissant metadata.",
    "release": "The manifest: format, task, scale, counts and the scoring recipe.",
    "README": "The dataset card.",
    "DATASHEET": "The protocol, the screening and the limits.",
    "SHA256SUMS": "A checksum for each other file, clips included.",
}
COLUMNS = {
    "stimulus": "The clip's name.",
    "content": "The source's name.",
    "condition": "What was done to the source.",
    "split": "train, val or test.",
    "score": "A clip's score in the release's unit or, among votes, the answer given.",
    "ci_low": "The low end of the score's 95% interval.",
    "ci_high": "The high end of the score's 95% interval.",
    "n": "The number of votes.",
    "unpooled_score": "The score from this clip's own votes, without its source's other clips.",
    "dmos": "The score less the hidden reference's, plus the top of the scale.",
    "sos": "The spread of the scores, as the label file gives it.",
    "clip": "The clip's path in the release. Empty if it is not included.",
    "is_reference": "Whether the clip is its source's reference.",
    "rung": "The rung of the bitrate ladder.",
    "target_kbps": "The bitrate asked of the encoder, in kbit/s.",
    "achieved_kbps": "The file's bitrate, in kbit/s.",
    "duration": "Seconds.",
    "transfer": "pq, hlg or sdr.",
    "held_back": "Why the source's clips may not be included.",
    "max_cll": "MaxCLL in nits, as the source states it.",
    "max_fall": "MaxFALL in nits, as the source states it.",
    "rater": "A pseudonym that holds in this release only.",
    "winner": "The preferred condition, or tie.",
    "excluded": "Whether the method gave this rater's votes no weight.",
    "simulated": "The raters were simulated.",
    **{
        key: f"{label} ({unit})." if unit else f"{label}."
        for key, (label, unit) in DESCRIPTORS.items()
    },
}


def describe_file(name: str) -> str:
    return FILES.get(name.split("/")[0].split(".")[0], "")
