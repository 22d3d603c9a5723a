import io
import json
from argparse import Namespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aggregation.core.files import Layout, read_comparisons, read_votes, write_sureal
from common.refusal import Refusal

VOTES = [("ann", "a", 1.0), ("ann", "b", 4.0), ("bob", "a", 2.0), ("cy", "b", 5.0)]
PAIRS = "rater,content,condition_a,condition_b,{}\nr,c,x,y,{}\nr,c,x,y,{}\nr,c,x,y,{}\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="votes.csv", **layout):
        (tmp_path / name).write_text(text)
        return read_votes(tmp_path / name, Layout(**layout))

    return read_text


def triples(found):
    return sorted(found.votes[["rater", "stimulus", "score"]].itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "text",
    [
        "Subject ID,Video Name,Rating\nann,a,1\nann,b,4\nbob,a,2\nbob,b,\ncy,b,5\n",
        "video,ann,bob,cy\na,1,2,\nb,4,NA,5\n",
        "Scores\n,ann,bob,cy\na,1,2,\nb,4,,5\n",
        "clip,codec,bitrate,ann,bob,cy,MOS,std\na,av1,900,1,2,,1.5,.7\nb,vp9,80,4,,5,4.5,.7\n",
        "video,ann,bob,cy\na,1,2,\nb,4,,5\nMean,2.5,2,5\n",
        "Exported by,Ann,on,Monday\nvideo,ann,bob,cy\na,1,2,\nb,4,,5\n",
        'rater, video, score\n"ann", "a", 1\nann, b, "4"\nbob, a, 2\ncy, b, 5\n',
        "observer,a,b\nann,1,4\nbob,2,\ncy,,5\n",
        "video,ann,bob,cy,MOS_std,95% CI (lower),N\na,1,2,,.7,1,2\nb,4,,5,.7,4,2\n",
        "video,Bitrate (Mbps),durationSec,ann,bob,cy\na,3,10,1,2,\nb,6,10,4,,5\n",
        "video,ann,bob,cy\na,1,2,\nb,4,,5\nMean score,2.5,2,5\nStd. dev.,2,0,0\n",
    ],
)
def test_long_and_wide_tables_give_the_same_votes(read, text):
    assert triples(read(text)) == VOTES


@pytest.mark.parametrize(
    ("text", "column", "names"),
    [
        ("video,L,M,N\na,1,2,3\nb,2,3,4\n", "rater", {"L", "M", "N"}),
        ("video,score 1,score 95\na,1,2\nb,2,3\n", "rater", {"score 1", "score 95"}),
        ("rater,sea_crf_30,mean_dog\np,1,2\nq,2,3\n", "stimulus", {"sea_crf_30", "mean_dog"}),
    ],
)
def test_names_that_resemble_summaries_are_kept(read, text, column, names):
    assert set(read(text).votes[column]) == names


@pytest.mark.parametrize("stray", [-9999, 55, 99])
def test_a_slip_or_a_code_for_no_vote_is_refused_unless_the_scale_has_it(read, stray):
    text = "rater,video,score\n" + "".join(f"r{n},a,{n % 5 + 1}\n" for n in range(30))
    text += f"q,a,{stray}\n" * 5
    with pytest.raises(Refusal, match=f"row 32.*“{stray}” is far from the other votes"):
        read(text)
    assert len(read(text, scale=(-9999, 100)).votes) == 35


def test_very_good_and_very_bad_clips_are_no_strays(read):
    lines = (f"r{n},bad,{n % 4}\nr{n},good,{100 - n % 4}\n" for n in range(30))
    assert len(read("rater,video,score\n" + "".join(lines)).votes) == 60


def test_columns_can_be_named(read):
    text = "who,what,stars,score\nann,a,1,0\nann,b,4,0\nbob,a,2,0\ncy,b,5,0\n"
    assert triples(read(text, rater="who", stimulus="what", score="stars")) == VOTES


def test_content_and_condition_name_a_stimulus(read):
    assert triples(read("rater,src,hrc,score\nr,01,7,3\n")) == [("r", "01/7", 3)]


@pytest.mark.parametrize(
    ("text", "layout", "message"),
    [
        ("rater,video,score\nr,a,5\n\nr,b,6\n", {"scale": (1, 5)}, "row 4.*“6” is outside"),
        ("video,r1,r2\na,1,2\nb,3,0\n", {"scale": (1, 5)}, "row 3, column “r2”: “0” is outside"),
        ("video,r1,r2\na,1,2\nb,3,x\n", {}, "row 3, column “r2”: “x” is not a finite"),
        ("video,r1,r2,rate\na,1,2,900\nb,3,4,100\n", {}, "“rate”: 900 is far above"),
        ("video,r1,r1\na,1,2\nb,3,4\n", {}, "several columns named “r1”"),
        ("who,video,stars\n1,a,5\n2,a,4\n1,b,3\n2,b,1\n", {}, "--rater-column"),
        ("video,mos,x,y\na,4,0.1,0.2\nb,3,0.3,0.1\n", {}, "no column “rater”"),
        ("a,3,4,5\nb,2,1,2\n", {}, "may lack a header row"),
        ("r1,r2,r3\n1,2,3\n2,3,4\n", {}, "or a column of names"),
        ('rater,score,video\nr,1,"a\nq,2,b\np,3,"c\n', {}, "row 2.*several lines"),
        ("rater,video,score\nr,a,1e300\n", {}, "row 2.*outside"),
        (
            "video,a,b,c,d,Mittel\nx,1,2,2,2,1.75\ny,3,4,4,4,3.75\n",
            {},
            "“Mittel”: it has fractions",
        ),
        ("rater,source,hrc,score\nr,sea,1,1\nr,,2,3\nr,sky,1,2\nr,,2,5\n", {}, "row 3.*is empty"),
        ("rater,video,score\nr,a,\n", {}, "holds no scores"),
        (PAIRS.format("winner", "x", "z", "y"), {}, "row 3.*“z” is neither"),
        (PAIRS.format("selected", 1, 0, 1), {}, "row 3.*is_A_selected"),
    ],
)
def test_refusals_name_the_place(read, text, layout, message):
    with pytest.raises(Refusal, match=message):
        read(text, **layout)


@pytest.mark.parametrize(
    "spelling",
    [
        ("winner", "x", "Y", "Tie"),
        ("choice", "left", "right", "same"),
        ("selected", 1, 2, "tie"),
        ("is_A_selected", "1E+00", 0, 0.5),
    ],
)
def test_each_spelling_of_the_winner(read, spelling):
    assert list(read(PAIRS.format(*spelling)).votes.winner) == ["x", "y", "tie"]


def test_names_of_conditions_come_before_positions(read):
    text = "rater,condition_a,condition_b,winner\nr,2,1,1\nr,1,2,1\n"
    assert list(read(text).votes.winner) == ["1", "1"]


def test_one_name_spelled_in_two_ways_is_pointed_out(read):
    found = read("rater,video,score\nr,Sea,1\nq,sea.,2\nq,sky,2\n")
    assert ["“Sea” and “sea.” count as different" in text for text in found.warnings] == [True]


def test_pwcmp_table_with_types_and_levels(read):
    text = "observer,scene,dist_type1,dist_level1,dist_type2,dist_level2,selected\no,s,Q,1,Q,4,2\n"
    assert read(text).votes.iloc[0].tolist() == ["o", "s", "Q_1", "Q_4", "Q_4"]


def test_published_files_hold_the_votes_of_their_long_forms(shared_data):
    wide = read_votes(shared_data / "ratings/as-published/avt_vqdb_uhd_1_hdr_per_user.csv")
    assert triples(wide) == triples(read_votes(shared_data / "ratings/avt_uhd1_hdr.csv"))
    pairs = read_comparisons(shared_data / "comparisons/as-published/ex3_tmo_cmp_data.csv")
    expected = pd.read_csv(shared_data / "comparisons/pwcmp_tmo.csv")
    assert pairs.votes.to_numpy().tolist() == expected.to_numpy().tolist()


def test_published_labels_are_not_taken_for_votes(shared_data):
    for path in (shared_data / "labels").iterdir():
        with pytest.raises(Refusal):
            read_votes(path)


def test_python_data_set_is_parsed_and_not_run(read, tmp_path):
    found = read(
        f"""import os
open({str(tmp_path / "ran")!r}, "w")
root = os.environ["CLIPS"]
folder = "/clips"
ref_videos = [{{"content_id": 0, "content_name": "sea", "path": folder + "/b"}}]
dis_videos = [
    {{"content_id": 0, "path": os.path.join(root, "a"), "os": {{"ann": 1, "bob": [2]}}}},
    {{"content_id": 0, "path": f"{{folder}}/b", "os": {{"ann": 4, "bob": float("nan"), "cy": 5}}}},
]""",
        "set.py",
    )
    assert triples(found) == VOTES
    assert (found.references, set(found.votes.content)) == (["b"], {"sea"})
    assert not (tmp_path / "ran").exists()


def test_sureal_comparisons(read):
    text = """dis_videos = [
        {"content_id": 0, "path": "x", "os": {("ann", 1): 1, ("bob", 1): 0.5}},
        {"content_id": 0, "path": "y", "os": {("ann", 0): 0, ("cy", 0): 1}}]"""
    assert list(read(text, "pairs.py").votes.winner) == ["x", "tie", "y"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.py", "dis_videos = []\nfor n in range(3): dis_videos.append(n)", "line 2.*computed"),
        ("a.py", "v = [1]\nv.append(2)\ndis_videos = [{'os': v}]", "line 2.*computed"),
        ("a.py", "v = [{'os': [1]}]\ndis_videos = v\nv.append(2)", "line 3.*computed"),
        ("a.py", "dis_videos = [", "not valid Python"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.json", "[1]", "not a sureal data set"),
        ("a.json", '{"dis_videos": [{"content_id": 0, "path": "a", "os": [9]}]}', "“a”.*“9”"),
    ],
    ids=range(7),
)
def test_bad_data_sets(read, name, text, message):
    with pytest.raises(Refusal, match=message):
        read(text, name, scale=(1, 5))


def test_sureal_opens_what_is_written():
    from sureal.dataset_reader import RawDatasetReader

    votes = pd.DataFrame(VOTES, columns=["rater", "stimulus", "score"]).assign(content="sea")
    write_sureal(votes, text := io.StringIO(), "set", references=["b"])
    reader = RawDatasetReader(Namespace(**json.loads(text.getvalue())))
    expected = [[1, 2, np.nan], [4, np.nan, 5]]
    np.testing.assert_array_equal(reader.opinion_score_3darray[..., 0], expected)
    assert reader.disvideo_is_refvideo == [False, True]


@given(
    st.lists(
        st.tuples(st.sampled_from("pq"), st.sampled_from(["s/a", "t/a", "b"]), st.integers(-3, 3)),
        min_size=1,
    )
)
def test_sureal_files_read_back(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "set.json"
    with path.open("w") as target:
        write_sureal(pd.DataFrame(rows, columns=["rater", "stimulus", "score"]), target, "set")
    assert triples(read_votes(path)) == sorted(rows)
