import shutil
from pathlib import Path

import pandas as pd

from fairfs.replication.comparison import Comparison

RESULTS_DIRECTORY = Path(__file__).parents[2] / "results"


def test_stored_published_verdicts_with_only_twelve_claims_are_supported(mirror, tmp_path):
    for path in RESULTS_DIRECTORY.glob("student_academics.*"):
        shutil.copy(path, tmp_path)
    (tmp_path / "tables").mkdir()
    stored = pd.read_csv(RESULTS_DIRECTORY / "tables/authors_claims.csv").head(12)
    stored.to_csv(tmp_path / "tables/authors_claims.csv", index=False)
    comparison = Comparison(tmp_path, tmp_path / "out")
    lines = comparison.scorecard(dict.fromkeys(range(1, 17), "statement")).splitlines()[2:]
    assert ["not available" in line for line in lines] == [False] * 12 + [True] * 4
    lines = comparison.format_cross_checks().splitlines()[2:]
    assert ["not available" in line for line in lines] == [False] * 12 + [True] * 4
    assert comparison.verdicts["authors_verdict"][:12].tolist() == stored["verdict"].tolist()
    assert "13" not in comparison.answer().splitlines()[-1]
