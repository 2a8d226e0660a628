"""The ``fairfs predict`` command."""

import argparse
import math
import tempfile
import warnings
from pathlib import Path
from typing import cast

from fairfs.report.advice import Advice
from fairfs.report.console import add_reading_arguments, get_reading_options, print_message

# These imports are lazy so that --help does not load scikit-learn.
lazy from fairfs._batch.output_directory import OutputDirectory
lazy from fairfs._utils.csv_output import is_formula
lazy from fairfs.audit import MIN_DISCLOSED_GROUP_SIZE, ReadingOptions
lazy from fairfs.exceptions import FairfsWarning
lazy from fairfs.metrics.definitions import compute_ratio_disparity, find_metric
lazy from fairfs.report.predictions import PredictionResult, predict
lazy from fairfs.report.saved import load_model
lazy from fairfs.report.verdict import MET


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``fairfs predict`` to `parser`."""
    parser.add_argument("model", help="a trusted model file from 'fairfs report --save-model'")
    parser.add_argument("file", help="the table to predict; the target column is optional")
    parser.add_argument(
        "--output", required=True, type=Path, metavar="FILE.csv", help="the output file"
    )
    parser.add_argument(
        "--id",
        metavar="COLUMN",
        help="a column to copy to the output (default: a detected identifier column)",
    )
    add_reading_arguments(parser)


def run_predict(args: argparse.Namespace) -> None:
    """Write a prediction for each row, and print the metrics and the rates by group."""
    output_path = args.output.expanduser()
    output_directory = OutputDirectory(output_path.parent, "predict", "Pass another --output.")
    output_directory.check_replaceable([output_path.name])
    with warnings.catch_warnings(
        record=True, action="always", category=FairfsWarning
    ) as model_warnings:
        saved_model = load_model(args.model)
    for model_warning in model_warnings:
        print_message(f"Warning: {model_warning.message}")
    reading = cast(ReadingOptions, get_reading_options(args))
    advice = Advice({"reading": reading}, as_flags=True)
    with advice.on_errors():
        result = predict(saved_model, args.file, id_column=args.id, reading=reading)
    with tempfile.TemporaryDirectory(prefix="fairfs-predict-") as staging_directory:
        result.to_csv(Path(staging_directory, output_path.name))
        output_directory.commit_copies(Path(staging_directory), [output_path.name])

    data = result.data
    print_message(f"{result.classes.count():,} predictions are in {args.output}")
    notes = [
        *_describe_join(result),
        f"Imputed values: {sum(data.missing_counts.values()):,}. "
        f"Unseen categories: {sum(data.unseen_counts.values()):,}.",
        *map(advice.warning, data.warnings),
    ]
    if saved_model.verdict != MET:
        notes.append(f"The report's verdict on this model was: {saved_model.verdict}.")
    for note in notes:
        print_message(f"- {note}")
    if not math.isnan(score := result.compute_score()):
        print_message(f"\nBalanced accuracy: {score:.1%}")
    for column in data.sensitive:
        rates = result.compute_group_rates(column)
        if len(rates):
            print_message("\n" + rates.to_string(float_format="{:.1%}".format, na_rep="-"))
            print_message(_describe_unfairness(result, column))


def _describe_join(result: PredictionResult) -> list[str]:
    """Explain how to match the output's lines with the input's rows."""
    row_numbers = result.classes.index
    ids = result.data.ids
    if ids is None:
        notes = [
            "The output has no identifier column. Pass `--id COLUMN` to copy one. `row` is the "
            f"row's number in the input file, and starts at {row_numbers[0]}: do not join it with "
            "an index or a column of the input."
        ]
    else:
        notes = [f"Join the output's {result.id_output_column!r} with the input's {ids.name!r}."]
        if escaped_count := sum(map(is_formula, ids)):
            notes.append(
                "IDs that start like a spreadsheet formula, and have an added apostrophe that must "
                f"be removed before a join: {escaped_count:,}."
            )
    if row_numbers[-1] - row_numbers[0] >= len(row_numbers):
        notes.append("Skipped rows have no line in the output, so do not match rows by position.")
    if result.classes.hasnans:
        notes.append(f"Rows with a blank prediction: {result.classes.isna().sum():,}.")
    return notes


def _describe_unfairness(result: PredictionResult, column: str) -> str:
    """State the disparity beside the limit, in the units of the report's page."""
    metric = find_metric(result.saved_model.unfairness_metric)
    limit = result.saved_model.max_unfairness
    unfairness = result.compute_unfairness(column)
    heading = f"Disparity by {column} ({metric.name})"
    if math.isnan(unfairness):
        return (
            f"{heading}: not computed. It requires two compared groups of at least "
            f"{MIN_DISCLOSED_GROUP_SIZE} rows, with the classes that the metric compares."
        )
    relation = "within" if unfairness <= limit else "outside"
    if metric.compare is compute_ratio_disparity:
        values = f"a ratio of {1 - unfairness:.2f}, {relation} the limit of {1 - limit:g}"
    else:
        values = f"{100 * unfairness:.1f} points, {relation} the limit of {100 * limit:g} points"
    return f"{heading}: {values}. This value includes the sampling error of this file."
