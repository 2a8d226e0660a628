from fairfs.replication.paper_constants import LOGISTIC
from fairfs.replication.scope import obstacle
from tests.replication.synthetic_repeats import make_repeats


def test_exclusion_reason_names_difference_from_paper_design():
    repeats = make_repeats()
    assert obstacle("simulated", repeats, protocol="paper") is None
    assert "dataset" in obstacle("school", repeats, protocol="paper")
    assert "pooled" in obstacle("simulated", repeats, protocol="pooled")
    for incomplete in [repeats.query("w < 4"), repeats[repeats["model"] == LOGISTIC]]:
        assert "five weights" in obstacle("simulated", incomplete, protocol="paper")
    assert "there are 2" in obstacle("simulated", repeats.query("repeat < 2"), protocol="paper")
