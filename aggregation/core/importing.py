"""A file of votes in a study's terms: its stimuli, and votes that point at them."""

import numpy as np
import pandas as pd

from aggregation.core.files import VoteFile
from common.refusal import Refusal
from common.tables.table import quoted


def stimuli_of(found: VoteFile) -> pd.DataFrame:
    """name, content and condition. A clip with no content is a source of its own."""
    votes = found.votes
    if found.paired:
        sides = [
            votes[["content", side]].drop_duplicates().set_axis(["content", "condition"], axis=1)
            for side in ("condition_a", "condition_b")
        ]
        clips = pd.concat(sides).astype(str).drop_duplicates()
        clips["name"] = clips["content"] + "/" + clips["condition"]
    else:
        clips = votes.filter(["stimulus", "content", "condition"]).drop_duplicates().astype(str)
        clips = clips.rename(columns={"stimulus": "name"})
        clips = clips.reindex(columns=["name", "content", "condition"], fill_value="")
        clips["content"] = clips["content"].where(clips["content"] != "", clips["name"].str[-200:])
    if (twice := clips["name"].duplicated()).any():
        raise Refusal(
            f"The stimulus {quoted(clips['name'][twice].iloc[0])} has more than one content or "
            "condition. Give each clip a name of its own."
        )
    return clips.sort_values("name", ignore_index=True)


def votes_by_name(found: VoteFile) -> pd.DataFrame:
    """rater, stimulus, other and score. For a pair, 1 says that the stimulus won."""
    votes = found.votes
    if not found.paired:
        return votes[["rater", "stimulus", "score"]].reset_index(drop=True)
    content = votes["content"].astype(str) + "/"
    first, second = votes["condition_a"].astype(str), votes["condition_b"].astype(str)
    if "winner" in votes:
        score = np.select([votes["winner"] == first, votes["winner"] == second], [1.0, -1.0], 0.0)
    else:
        score = votes["score"].to_numpy()
    named = votes[["rater"]].assign(stimulus=content + first, other=content + second, score=score)
    return named.reset_index(drop=True)
