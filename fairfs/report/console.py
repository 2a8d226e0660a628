"""The arguments and the terminal output that ``fairfs report`` and ``fairfs predict`` share."""

import argparse
import sys

from fairfs._utils.diagnostics import READING_PARAMETERS


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that control how the input file is parsed."""
    add_argument = parser.add_argument_group("parsing options, for an ambiguous file").add_argument
    add_argument("--separator", metavar="CHARACTER", help=r"the delimiter, such as ';' or '\t'")
    add_argument(
        "--decimal", choices=[".", ","], metavar="MARK", help="the decimal separator, '.' or ','"
    )
    add_argument("--encoding", metavar="NAME", help="the character encoding, such as cp1251")
    add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    add_argument(
        "--header-rows",
        type=int,
        metavar="N",
        help="the number of header rows, including the row of column names",
    )
    add_argument(
        "--missing",
        action="append",
        default=[],
        metavar="VALUE",
        help="an additional string that denotes a missing value; may be repeated",
    )


def get_reading_options(args: argparse.Namespace) -> dict[str, object]:
    """Return the parsing options that the user passed, as the ``reading`` parameter."""
    values = vars(args)
    return {name: values[name] for name in READING_PARAMETERS if values[name] not in (None, [])}


def print_message(message: str) -> None:
    """Print `message`, and escape any character that the terminal's encoding does not support."""
    encoding = sys.stdout.encoding or "utf-8"
    print(message.encode(encoding, "backslashreplace").decode(encoding))
