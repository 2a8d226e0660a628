"""The adapter for scikit-learn's private forward step, against its public selector."""

from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.naive_bayes import GaussianNB

from benchmarks.peers import PeerSelectors
from benchmarks.workloads import make_synthetic


def test_sklearn_steps_match_public_selector():
    workload = make_synthetic(200, 6)
    peers = PeerSelectors(workload)
    first_column, _ = peers.run_sklearn_step(GaussianNB(), parent=())
    second_column, _ = peers.run_sklearn_step(GaussianNB(), parent=(first_column,))
    selector = SequentialFeatureSelector(
        GaussianNB(), n_features_to_select=2, scoring=peers.score_model, cv=peers.folds
    ).fit(workload.X, workload.y)
    assert {first_column, second_column} == set(selector.get_support(indices=True))
