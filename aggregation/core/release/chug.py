"""The table of clips in the columns of CHUG and BrightVQ, for code that was written for them."""

import pandas as pd

Z95 = 1.959964


def in_chug_columns(stimuli: pd.DataFrame) -> pd.DataFrame:
    """`sos_j` is a standard error, as CHUG's appears to be. What is not known is empty."""
    known = stimuli.reindex(columns=["width", "height", "fps", "target_kbps"])
    text = stimuli.reindex(columns=["orientation", "rung", "clip"], fill_value="")
    is_reference = stimuli.get("is_reference", pd.Series(False, stimuli.index)).astype(bool)
    short_side = known[["width", "height"]].astype("Int64").min(axis="columns")
    lines = (short_side.astype("str") + "p").fillna("")
    # A small source falls short of its rung, and CHUG's columns name the rung.
    resolution = text["rung"].str.extract(r"^(\d+p)")[0].fillna(lines)
    rates = [f"{kbps / 1000:g}M" if kbps > 0 else "" for kbps in known["target_kbps"].astype(float)]
    bitrate = pd.Series(rates, stimuli.index).mask(is_reference, "ref")
    ladder = (resolution + "_" + bitrate).where(bitrate != "", stimuli["condition"])
    ladder = ladder.mask(ladder != "", ladder + "_")
    stems = text["clip"].str.replace(r"^clips/|\.\w+$", "", regex=True)
    table = pd.DataFrame(
        {
            "Video": stems.where(stems != "", stimuli["stimulus"]),
            "mos_j": stimuli["score"],
            "sos_j": (stimuli["ci_high"] - stimuli["ci_low"]) / (2 * Z95),
            "ref": is_reference.astype(int),
            "name": ladder + "#" + stimuli["content"],
            "bitladder": ladder,
            "resolution": resolution.mask(is_reference, "ref"),
            "bitrate": bitrate,
            "orientation": text["orientation"].str.capitalize(),
            "framerate": known["fps"],
            "content_name": stimuli["content"],
            "height": known["height"],
            "width": known["width"],
        }
    )
    return table.join(stimuli.filter(["simulated"]))
