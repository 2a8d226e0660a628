import pytest

from fairfs import audit
from fairfs.report.question import ask
from fairfs.report.saved import save_model
from tests.report.samples import fit_report, make_applicants


@pytest.fixture(scope="session")
def applicants_result(tmp_path_factory):
    """The result of a report that has only the baseline."""
    file = tmp_path_factory.mktemp("training") / "training.csv"
    make_applicants(1500, seed=0).to_csv(file, index=False)
    data = audit.load(file, "repaid", ["age"], cut={"age": [40]}, categorical=["branch"])
    return fit_report(ask(data), methods=[])


@pytest.fixture
def model_path(applicants_result, tmp_path, monkeypatch):
    """The file ``loans.model`` in a temporary working directory."""
    monkeypatch.chdir(tmp_path)
    save_model(applicants_result, "loans.model")
    return tmp_path / "loans.model"
