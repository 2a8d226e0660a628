"""The tables and figures of the notebook 08_replication."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, wraps
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from fairfs import analysis, plots
from fairfs.analysis import CELL
from fairfs.datasets import load_dataset
from fairfs.downloads import MissingDataError, fetch
from fairfs.replication import figures
from fairfs.replication.claim_statistics import (
    VALUE_COLUMNS,
    ClaimStatistics,
    measure,
    run_step_tests,
)
from fairfs.replication.claims import CLAIMS
from fairfs.replication.dataset_statistics import compare_base_rates, compare_feature_correlations
from fairfs.replication.paper_constants import N_REPEATS
from fairfs.replication.scope import find_underpowered_datasets, obstacle
from fairfs.replication.verdicts import NOT_TESTED, compute_holm_verdicts, describe_checks, judge
from fairfs.results import (
    OptionalPath,
    load_results,
    load_rows,
    output_folder,
    save_figure,
    save_table,
)

DISTANCE_COLUMNS = ["score_distance", "unfairness_distance"]
MAX_MEAN_DISTANCE = 0.005
EXTRA_SEEDS_NAME = "simulated_draws"  # the result file with additional seeds of Simulated
TABLE_LABELS = {
    "equal": "Fraction of equal repeats",
    "score_distance": "Distance in balanced accuracy",
    "unfairness_distance": "Distance in unfairness",
    "value": "Tested quantity",
    "rows": "Source",
    "text": "Claim in the paper",
    "found": "Measured",
    "authors_found": "Measured (authors)",
    "depends_on_draw": "Depends on the seed",
    "our_draw": "Our main seed",
    "authors_draw": "Authors' dataset",
}
VERDICT_HEADINGS = {
    "holds": "Claims that hold",
    "does not hold": "Claims that do not hold",
    "holds in part": "Claims that hold in part",
    NOT_TESTED: "Claims that these results cannot test",
}

type Method[T] = Callable[[Comparison], T]


def _run_if[T](condition: Method[object]) -> Callable[[Method[T]], Method[T | None]]:
    """Make a method return None, which a notebook does not display, if `condition` is false."""

    def wrap_method(method: Method[T]) -> Method[T | None]:
        @wraps(method)
        def run_method(self: Comparison) -> T | None:
            return method(self) if condition(self) else None

        return run_method

    return wrap_method


def _format_claim_numbers(numbers: pd.Index) -> str:
    if numbers.empty:
        return "no claim"
    return f"claim{'s' if len(numbers) > 1 else ''} {plots.join_names(numbers)}"


def _count_significant_steps(repeats: pd.DataFrame) -> pd.DataFrame:
    tests_by_column = run_step_tests(repeats)
    counts = {column: analysis.count_steps(tests) for column, tests in tests_by_column.items()}
    return pd.concat(counts, names=["value"]).drop(columns="steps")


def _compute_weight_means(repeats: pd.DataFrame) -> pd.DataFrame:
    return repeats.groupby("unfairness_weight")[VALUE_COLUMNS].mean()


class Comparison:
    """Compare replicated results with the authors' published results and the paper's claims.

    Each method that returns a table or a figure returns None if the results that the method needs
    are missing. All figures and most tables are also saved under `output_dir`.

    Parameters
    ----------
    results_dir : Path
        The directory of the replicated results. If the published results are not available, the
        tables derived from them are read from its ``tables`` subdirectory.
    output_dir : str, Path or None
        The directory in which tables and figures are saved.
    download : bool, default=False
        Whether to download the published results if they are not available locally.

    Attributes
    ----------
    datasets : list of str
        The datasets on which the claims can be evaluated.
    exclusion_reasons : dict of str to str
        The reason why each other dataset in `results_dir` is excluded.
    full_scale_datasets : list of str
        The datasets in `datasets` that have the sample size and the repeats of the paper.
    captions : dict of str to str
        The caption of each dataset in `datasets`.
    provenance : dict of str to dict
        The provenance record of each dataset in `results_dir`.
    results : DataFrame
        The replicated sweep results of `datasets`.
    published_repeats : DataFrame
        The published results of `datasets`. The table is empty if they are not available.
    """

    def __init__(
        self, results_dir: Path, output_dir: OptionalPath, *, download: bool = False
    ) -> None:
        self.results_dir = results_dir
        self.output_dir = output_dir
        results, self.provenance = load_results(results_dir)
        parameters = {name: record["parameters"] for name, record in self.provenance.items()}
        self.exclusion_reasons = {}
        for name in self.provenance:
            protocol = parameters[name].get("protocol", "paper")
            if reason := obstacle(name, results[results["dataset"] == name], protocol=protocol):
                self.exclusion_reasons[name] = reason
        self.datasets = [
            name
            for name in analysis.PUBLISHED
            if name in self.provenance and name not in self.exclusion_reasons
        ]
        self.full_scale_datasets = [
            name
            for name in self.datasets
            if parameters[name]["repeats"] == N_REPEATS and not parameters[name].get("sample")
        ]
        self.captions = {name: plots.caption(self.provenance[name]) for name in self.datasets}
        self.results = results[results["dataset"].isin(self.datasets)]
        self.published_repeats = pd.DataFrame()
        if self.datasets:
            with suppress(MissingDataError):
                self.published_repeats = analysis.load_published(self.datasets, download=download)

    @cached_property
    def repeats(self) -> pd.DataFrame:
        """The replicated results, averaged over the folds of each repeat."""
        return analysis.per_repeat(analysis.mark_chosen(self.results))

    @cached_property
    def statistics(self) -> ClaimStatistics:
        """The statistics of the replicated results."""
        return measure(self.repeats)

    def _save_table(self, table: pd.DataFrame, name: str) -> pd.DataFrame:
        """Save `table` with identifiers, and return it with display labels."""
        save_table(table, name, self.output_dir, labels=TABLE_LABELS)
        return plots.label_table(table, TABLE_LABELS)

    def _save_figure(self, figure: Figure, name: str) -> Figure:
        return save_figure(figure, f"replication_{name}", self.output_dir)

    def _load_published_table(
        self, name: str, compute_table: Callable[[], pd.DataFrame]
    ) -> pd.DataFrame | None:
        """Load a table that is derived from the published results, or return None.

        If the published results are available, the table is first recomputed and saved. Otherwise
        the copy in `results_dir` is used, if that copy exists.
        """
        directory = self.results_dir
        if len(self.published_repeats):
            self._save_table(compute_table(), f"authors_{name}")
            directory = output_folder(self.output_dir) / "results"
        path = directory / "tables" / f"authors_{name}.csv"
        return pd.read_csv(path) if path.exists() else None

    @property
    def _scale_warning(self) -> str:
        if len(self.full_scale_datasets) == len(analysis.PUBLISHED):
            return ""
        return " **This run is smaller than the paper's experiment, so no verdict is final.**"

    def describe(self) -> str:
        """Return Markdown that lists the evaluated datasets and the excluded datasets."""
        paragraphs = [
            f"**The results of `{name}` cannot be evaluated:** {reason}."
            for name, reason in self.exclusion_reasons.items()
        ]
        if self.datasets:
            captions = "; ".join(self.captions.values())
            paragraphs.append(f"Our results cover these datasets: {captions}.{self._scale_warning}")
        else:
            paragraphs.append("No dataset can be evaluated, so the cells below show no result.")
        return "\n\n".join(paragraphs)

    def _compute_paired_means(self) -> pd.DataFrame:
        """Average the replicated and the published values over the repeats that both have."""
        paired = self.repeats.merge(
            self.published_repeats, on=[*CELL, "repeat"], suffixes=("", "_authors"), validate="1:1"
        )
        replicated_columns = ["score", "unfairness"]
        published_columns = ["score_authors", "unfairness_authors"]
        differences = paired[replicated_columns] - paired[published_columns].to_numpy()
        paired["equal"] = (differences.abs() < 1e-9).all(axis=1)
        columns = [*replicated_columns, *published_columns, "equal"]
        return paired.groupby(CELL, sort=False)[columns].mean()

    @cached_property
    def _paired_means(self) -> pd.DataFrame:
        means = self._load_published_table("cells", self._compute_paired_means)
        if means is None:
            return pd.DataFrame()
        means["score_distance"] = abs(means["score"] - means["score_authors"])
        means["unfairness_distance"] = abs(means["unfairness"] - means["unfairness_authors"])
        return means[means["dataset"].isin(self.datasets)]

    @_run_if(lambda self: len(self._paired_means))
    def agreement(self) -> pd.DataFrame:
        """Return the mean distances between the replicated and the published means.

        Raises
        ------
        ValueError
            If the mean distance on a full-scale UCI dataset is 0.005 or more.
        """
        means = self._paired_means
        is_comparable = means["dataset"].isin(set(self.full_scale_datasets) - {"simulated"})
        distances = means[is_comparable].groupby("dataset")[DISTANCE_COLUMNS].mean()
        if not (distances < MAX_MEAN_DISTANCE).all(axis=None):
            raise ValueError(
                "The results in results_dir do not replicate the published experiment. Each mean "
                f"distance must be below {MAX_MEAN_DISTANCE}, but the distances are:\n{distances}"
            )
        table = means.groupby(["dataset", "model"], sort=False)[["equal", *DISTANCE_COLUMNS]].mean()
        return self._save_table(table, "agreement").round(4)

    @_run_if(lambda self: len(self._paired_means))
    def plot_agreement(self) -> Figure:
        """Plot the replicated mean of each experiment against the published mean."""
        figure = figures.plot_paired_means(self._paired_means, self.captions)
        return self._save_figure(figure, "agreement")

    @_run_if(lambda self: "adult" in self.datasets)
    def base_rates(self) -> pd.DataFrame | None:
        """Return the reported and the measured base rates of Adult, without downloading it."""
        with suppress(MissingDataError):
            for file_name in ("adult.data", "adult.test"):
                fetch(file_name, download=False)
            return compare_base_rates(load_dataset("adult")).round(2)
        return None

    @_run_if(lambda self: "simulated" in self.datasets)
    def feature_correlations(self) -> pd.DataFrame:
        """Return the reported and the measured correlations of the Simulated features."""
        seed = self.provenance["simulated"]["parameters"]["seed"]
        return compare_feature_correlations(load_dataset("simulated", seed=seed)).round(3)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """The verdict of each claim on the replicated results, and on any published results."""
        replicated = judge(self.statistics).assign(verdict_holm=compute_holm_verdicts(self.repeats))
        published = self._load_published_table(
            "claims", lambda: judge(measure(self.published_repeats))
        )
        if published is None:
            return replicated
        published = published.set_index("claim").fillna("").add_prefix("authors_")
        return published.join(replicated, how="right")

    def scorecard(self, claims: dict[int, str]) -> str:
        """Format the verdicts as a Markdown table.

        Parameters
        ----------
        claims : dict of int to str
            The statement of each claim, by claim number.

        Returns
        -------
        str
            The table, or an empty string if no dataset can be evaluated.
        """
        if not self.datasets:
            return ""

        table = self.verdicts.copy()
        table.insert(0, "text", pd.Series(claims))
        self._save_table(table, "scorecard")
        lines = [
            "| No. | Claim | Verdict | Our measurements | Verdict on the authors' results |",
            "|--:|:--|:--|:--|:--|",
        ]
        for number, row in table.iterrows():
            verdict = f"**{row.verdict}** ({row.checks} checks)"
            published = row.dropna().get("authors_verdict", "not available")
            lines.append(f"| {number} | {row.text} | {verdict} | {row.found} | {published} |")
        return "\n".join(lines)

    def format_cross_checks(self) -> str:
        """Format the authors' measurements, and the verdicts under Holm's correction.

        Returns
        -------
        str
            A Markdown table, or an empty string if no dataset can be evaluated.
        """
        if not self.datasets:
            return ""
        lines = [
            "| No. | Measurements on the authors' results | Our verdict with Holm's correction |",
            "|--:|:--|:--|",
        ]
        for number, row in self.verdicts.iterrows():
            published = "not available"
            if "authors_verdict" in row.dropna():
                published = f"{row.authors_found} ({row.authors_checks} checks)"
            lines.append(f"| {number} | {published} | {row.verdict_holm} |")
        return "\n".join(lines)

    @_run_if(lambda self: self.datasets)
    def step_counts(self) -> pd.DataFrame:
        """Return the counts of significant steps, by direction.

        The counts with Holm's correction are missing where no corrected test can be significant.
        """
        replicated = _count_significant_steps(self.repeats).reset_index("dataset")
        is_underpowered = replicated["dataset"].isin(find_underpowered_datasets(self.repeats))
        for column in replicated.filter(like="_holm"):
            replicated[column] = replicated[column].astype("Int64").mask(is_underpowered)
        counts = {"ours": replicated.set_index("dataset", append=True)}
        published = self._load_published_table(
            "step_counts", lambda: _count_significant_steps(self.published_repeats)
        )
        if published is not None:
            counts["authors"] = published.set_index(["value", "dataset"])
        table = pd.concat(counts, names=["rows"]).reorder_levels(["value", "dataset", "rows"])
        return self._save_table(table.sort_index(), "replication_step_counts").round(2)

    @cached_property
    def _means_by_source(self) -> dict[str, pd.DataFrame]:
        means = {"ours": self.statistics.means}
        published = self._load_published_table(
            "means", lambda: self.published_repeats.groupby(CELL)[VALUE_COLUMNS].mean()
        )
        if published is not None:
            means["authors"] = published.astype({"unfairness_weight": float}).set_index(CELL)
        return means

    @_run_if(lambda self: self.datasets)
    def mean_unfairness(self) -> pd.DataFrame:
        """Return the replicated and the published mean unfairness of each dataset."""
        columns = {source: means["unfairness"] for source, means in self._means_by_source.items()}
        return plots.label_table(pd.DataFrame(columns).groupby("dataset").mean().round(3))

    @_run_if(lambda self: self.datasets)
    def plot_wrong_way(self) -> Figure:
        """Plot the steps that increase the unfairness significantly."""
        tests = analysis.step_tests(self.repeats, "unfairness")
        figure = figures.plot_unfairness_increases(tests, self._means_by_source, self.captions)
        return self._save_figure(figure, "wrong_way")

    @_run_if(lambda self: "simulated" in self.datasets)
    def plot_features(self) -> Figure:
        """Plot the selection rates of the Simulated features."""
        title = plots.format_title(self.provenance["simulated"])
        figure = figures.plot_simulated_selection(self.results, self._means_by_source, title)
        return self._save_figure(figure, "features")

    @_run_if(lambda self: self.datasets)
    def plot_constant(self) -> Figure:
        """Plot the frequency of constant classifiers, and their effect on the mean unfairness."""
        figure = figures.plot_constant_classifiers(self.results, self.captions)
        return self._save_figure(figure, "constant")

    @_run_if(lambda self: self.datasets)
    def near_chance(self) -> pd.DataFrame:
        """Count the experiments that have a positive weight and a mean score below 0.53."""
        counts = {
            source: (means.query("unfairness_weight > 0")["score"] < 0.53).groupby("dataset").sum()
            for source, means in self._means_by_source.items()
        }
        return self._save_table(pd.DataFrame(counts), "near_chance")

    @_run_if(lambda self: self.datasets)
    def plot_other_claims(self) -> Figure:
        """Plot the statistics that claims 1, 6 and 8 refer to."""
        is_full_scale = self.full_scale_datasets == self.datasets
        figure = figures.plot_trade_off_claims(
            self.statistics, self._means_by_source, self.captions, is_full_scale=is_full_scale
        )
        return self._save_figure(figure, "other_claims")

    @cached_property
    def _extra_seed_repeats(self) -> pd.DataFrame:
        """The repeats on additional seeds of the Simulated dataset, or an empty table."""
        path = self.results_dir / f"{EXTRA_SEEDS_NAME}.csv.gz"
        if "simulated" not in self.datasets or not path.exists():
            return pd.DataFrame()
        results, _ = load_rows(self.results_dir, EXTRA_SEEDS_NAME)
        results = analysis.mark_chosen(results).assign(dataset="simulated")
        return analysis.per_repeat(results, by=["seed"])

    def _select_common_repeats(self, repeats: pd.DataFrame) -> pd.DataFrame:
        """Return the Simulated repeats whose numbers also occur for the additional seeds."""
        is_common = repeats["repeat"].isin(self._extra_seed_repeats["repeat"])
        return repeats[is_common & (repeats["dataset"] == "simulated")]

    @cached_property
    def _extra_seed_means(self) -> list[pd.DataFrame]:
        by_seed = self._extra_seed_repeats.groupby("seed")
        return [_compute_weight_means(repeats) for _, repeats in by_seed]

    @cached_property
    def _published_seed_means(self) -> pd.DataFrame | None:
        means = self._load_published_table(
            "draw",
            lambda: _compute_weight_means(self._select_common_repeats(self.published_repeats)),
        )
        return None if means is None else means.set_index("unfairness_weight")

    @_run_if(lambda self: len(self._extra_seed_repeats))
    def plot_draws(self) -> Figure:
        """Plot the means at each weight, for each seed of the Simulated dataset."""
        figure = figures.plot_seed_means(
            self._extra_seed_means,
            _compute_weight_means(self._select_common_repeats(self.repeats)),
            self._published_seed_means,
            n_repeats=self._extra_seed_repeats["repeat"].nunique(),
        )
        return self._save_figure(figure, "draws")

    @_run_if(lambda self: len(self._extra_seed_repeats))
    def draws_below_authors(self) -> pd.DataFrame | None:
        """Count the additional seeds whose mean is below the published mean, at each weight."""
        if self._published_seed_means is None:
            return None
        published = self._published_seed_means[VALUE_COLUMNS].to_numpy()
        is_below = pd.concat(means < published for means in self._extra_seed_means)
        header = f"Seeds (of {len(self._extra_seed_means)}) below the authors' mean"
        counts = is_below.groupby("unfairness_weight").sum()
        return plots.label_table(counts).rename_axis(columns=header)

    @cached_property
    def _seed_verdict_counts(self) -> pd.DataFrame:
        by_seed = self._extra_seed_repeats.groupby("seed")
        verdicts = pd.concat(
            {seed: judge(measure(repeats))["verdict"] for seed, repeats in by_seed}
        )
        by_claim = verdicts[verdicts != NOT_TESTED].groupby("claim")
        table = by_claim.value_counts().unstack(fill_value=0)
        table["depends_on_draw"] = by_claim.nunique() > 1
        table["our_draw"] = judge(measure(self._select_common_repeats(self.repeats)))["verdict"]
        published = self._load_published_table(
            "draw_claims",
            lambda: judge(measure(self._select_common_repeats(self.published_repeats))),
        )
        if published is not None:
            table["authors_draw"] = published.set_index("claim")["verdict"]
        return table

    @_run_if(lambda self: len(self._extra_seed_repeats))
    def claims_by_draw(self) -> pd.DataFrame:
        """Count the additional seeds of the Simulated dataset by claim and verdict."""
        table = self._save_table(self._seed_verdict_counts, "claims_by_draw")
        return table.rename_axis(columns=None)

    def answer(self) -> str:
        """Summarize the verdicts.

        Returns
        -------
        str
            Markdown with the conclusion, the claims under each verdict, and the qualifications.
        """
        if not self.datasets:
            return self.describe()
        paragraphs = [f"**{self._describe_conclusion()}**{self._scale_warning}"]
        for verdict, heading in VERDICT_HEADINGS.items():
            numbers = self.verdicts.index[self.verdicts["verdict"] == verdict]
            if len(numbers):
                paragraphs += [f"**{heading}:**", "\n".join(map(self._describe_claim, numbers))]
        return "\n\n".join(paragraphs + self._describe_qualifications())

    def _describe_conclusion(self) -> str:
        is_fairer = self.statistics.endpoints["unfairness"] == "decrease"
        main_verdict = "replicates" if is_fairer.mean() > 0.5 else "does not replicate in this run"
        counts = self.verdicts["verdict"].value_counts().reindex(VERDICT_HEADINGS, fill_value=0)
        n_tested = counts.drop(NOT_TESTED).sum()
        conjunction = "but" if is_fairer.mean() > 0.5 and counts["holds"] < n_tested else "and"
        return (
            f"The paper's main result {main_verdict} (the weight reduces the unfairness "
            f"significantly in {is_fairer.sum()} of {len(is_fairer)} series), {conjunction} of "
            f"{n_tested} specific claims we confirm {counts['holds']} in full, "
            f"{counts['holds in part']} in part and {counts['does not hold']} not at all."
        )

    def _describe_claim(self, number: int) -> str:
        item = f"- Claim {number}: {CLAIMS[number].summary}"
        verdict, measurements = self.verdicts.loc[number, ["verdict", "found"]]
        if verdict == "holds in part":
            return f"{item} {describe_checks(self.statistics, number)}"
        return f"{item} *Measured:* {measurements}." if verdict == "does not hold" else item

    def _describe_qualifications(self) -> list[str]:
        max_weight_results = self.results[self.results["unfairness_weight"] == 4]
        constant_rates = max_weight_results.groupby("dataset", sort=False)["constant"].mean()
        rates = [f"{rate:.0%} on {plots.label(name)}" for name, rate in constant_rates.items()]
        paragraphs = [
            "The paper does not mention constant classifiers, which predict the same class for "
            "everybody. At weight 4, the fraction of folds with a constant classifier is "
            f"{plots.join_names(rates)}."
        ]
        if "authors_verdict" in self.verdicts:
            paired = self.verdicts.dropna(subset="authors_verdict")
            numbers = paired.query("verdict != authors_verdict").index
            paragraphs.append(
                "The verdict on the authors' published results differs from our verdict for "
                f"{_format_claim_numbers(numbers)}."
            )
        if len(self._extra_seed_repeats):
            numbers = self._seed_verdict_counts.query("depends_on_draw").index
            paragraphs.append(
                "On the Simulated data, the verdict depends on the random seed that generates the "
                f"dataset for {_format_claim_numbers(numbers)}."
            )
        return paragraphs
