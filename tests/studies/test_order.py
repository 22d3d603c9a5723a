from collections import Counter
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from studies.core.design import Design
from studies.core.order import REPEAT_DISTANCE, Candidate, order_session, trim


def clips(contents, first=0, **fields):
    return [Candidate(n, str(content), n, n, **fields) for n, content in enumerate(contents, first)]


TESTS, GOLDEN = clips(n // 4 for n in range(40)), clips(range(6), 100, expected=5)


def test_the_same_seed_gives_the_same_session_and_another_seed_another():
    one, again, other = (order_session(Design(), TESTS, golden=GOLDEN, seed=s) for s in (1, 1, 2))
    assert one == again != other


def test_a_session_has_its_checks_at_the_design_s_rates():
    trials = order_session(Design(), TESTS, golden=GOLDEN)
    assert Counter(t.role for t in trials) == {
        "training": 3,
        "test": 40,
        "gold": 4,
        "repeat": 4,
        "trap": 2,
    }
    assert [t.role for t in trials[:3]] == ["training"] * 3
    first_trap, second_trap = (at for at, t in enumerate(trials) if t.role == "trap")
    assert first_trap <= 28 <= second_trap
    assert trials[first_trap].expected != trials[second_trap].expected
    first = {t.item_id: at for at, t in enumerate(trials) if t.role == "test"}
    repeats = [at - first[t.item_id] for at, t in enumerate(trials) if t.role == "repeat"]
    assert min(repeats) >= REPEAT_DISTANCE


def test_training_spans_the_range_with_clips_that_are_not_rated():
    spare = [Candidate(200 + n, f"spare{n}", n, n, rank=(n, "")) for n in range(9)]
    trials = order_session(Design(), TESTS, spare=spare)
    assert sorted(t.item_id for t in trials[:3]) == [200, 204, 208]


@given(st.lists(st.integers(0, 3), min_size=1, max_size=30), st.integers())
def test_no_source_follows_itself_and_each_clip_is_rated_once(contents, seed):
    tests = trim(clips(contents))
    design = Design(gold_rate=0.5, repeat_rate=0.5, trap_rate=0)
    trials = order_session(design, tests, golden=GOLDEN, seed=seed)
    assert all(one.content != other.content for one, other in pairwise(trials))
    assert sorted(t.item_id for t in trials if t.role == "test") == [t.item_id for t in tests]
    shown = [t.item_id for t in trials if t.role in ("test", "gold")]
    assert len(shown) == len(set(shown))
