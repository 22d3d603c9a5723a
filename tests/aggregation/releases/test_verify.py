import pandas as pd
import pytest

from aggregation.core.release.sums import files_in, sha256_of, write_sums

pytestmark = pytest.mark.django_db


def edit(path, change):
    change(pd.read_csv(path, dtype=str)).to_csv(path, index=False)


def set_first(column, value):
    return lambda rows: rows.assign(**{column: rows[column].mask(rows.index == 0, value)})


def sum_again(folder):
    (folder / "SHA256SUMS").unlink()
    write_sums(folder, {name: sha256_of(folder / name) for name in files_in(folder)})


def test_each_kind_of_damage_is_named(build, study, nitjury):
    folder = build(study).folder
    whole = {name: (folder / name).read_bytes() for name in files_in(folder)}
    stimuli, ratings = folder / "stimuli.csv", folder / "ratings.csv"
    cases = [
        (lambda: edit(ratings, lambda rows: rows[1:]), False, "does not match its checksum"),
        ((folder / "chug.csv").unlink, False, "“chug.csv” is missing"),
        (lambda: edit(stimuli, set_first("score", "1")), True, "has the score 1, but its votes"),
        (lambda: edit(ratings, lambda rows: rows[1:]), True, "but its votes give"),
        (lambda: edit(stimuli, lambda rows: rows[1:]), True, "is in only one of"),
        (lambda: edit(stimuli, set_first("split", "other")), True, "is in two splits"),
        (lambda: (folder / "release.json").write_text('{"format": 2}'), True, "Upgrade Nitjury"),
        (lambda: (folder / "release.json").write_text("[1"), True, "is damaged"),
        (lambda: (folder / "SHA256SUMS").write_text(f"{'0' * 64}  ../x"), False, "Line 1"),
        ((folder / "SHA256SUMS").unlink, False, "not a release"),
        ((folder / "extra.csv").touch, False, "“extra.csv” is not listed"),
    ]
    for damage, hidden, message in cases:
        damage()
        if hidden:
            sum_again(folder)
        result = nitjury("release", "verify", folder)
        assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
        for name, content in whole.items():
            (folder / name).write_bytes(content)
