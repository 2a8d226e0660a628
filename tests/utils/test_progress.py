"""The selector and the sweep show a progress bar only for slow work."""

import functools
import sys

import pytest
from sklearn.naive_bayes import GaussianNB
from tqdm import tqdm

from fairfs import FairFeatureSelector, load_dataset, sweep
from fairfs._utils import progress

DATA = load_dataset("simulated")


@pytest.fixture(autouse=True)
def terminal_environment(monkeypatch):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.delenv(progress.BATCH_KERNEL_VARIABLE, raising=False)
    monkeypatch.setattr(progress, "tqdm", functools.partial(tqdm, mininterval=0, disable=False))


def fit_selector(**options):
    selector = FairFeatureSelector(GaussianNB(), **options)
    selector.fit(DATA.X, DATA.y, sensitive_features=DATA.sensitive)


def run_sweep(**options):
    sweep(
        DATA.X,
        DATA.y,
        sensitive_features=DATA.sensitive,
        estimators=[GaussianNB()],
        unfairness_metrics=["statistical_parity"],
        unfairness_weights=[1],
        repeats=1,
        n_jobs=1,
        **options,
    )


@pytest.mark.parametrize(("run", "expected"), [(fit_selector, "6/6"), (run_sweep, "4/4")])
def test_slow_work_shows_final_count(run, expected, capsys, monkeypatch):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 1e-6)
    run()
    stdout, stderr = capsys.readouterr()
    assert expected in stderr.split("\r")[-1]
    assert stdout == ""


@pytest.mark.parametrize("run", [fit_selector, run_sweep])
@pytest.mark.parametrize(("delay", "enabled"), [(1000, True), (1e-6, False)])
def test_quick_work_or_disabled_bar_prints_nothing(run, delay, enabled, capsys, monkeypatch):
    monkeypatch.setattr(progress, "DELAY_SECONDS", delay)
    run(progress=enabled)
    assert capsys.readouterr() == ("", "")


def test_bar_uses_standard_output_in_interactive_kernel(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    progress.make_progress_bar(3, "folds", enabled=True).close()
    stdout, stderr = capsys.readouterr()
    assert "0/3" in stdout and stderr == ""
