"""Describe a missing input file, and list the nearby files that the user may have meant."""

from pathlib import Path

from fairfs._utils.suggestions import find_closest_name

MAX_LISTED_FILES = 3
MIN_NAME_SIMILARITY = 0.75
# A directory's parent, and two levels of its subdirectories that are not hidden.
NEARBY_DIRECTORY_PATTERNS = ("../", "[!.]*/", "[!.]*/[!.]*/")


def make_not_found_error(path: Path) -> FileNotFoundError:
    """Return an error that names the directory of `path`, and nearby files with a similar name."""
    path = path.resolve()
    message = f"The file {path.name!r} was not found in the directory {path.parent}."
    if matches := _find_nearby_files(path):
        listing = " or ".join(map(str, matches[:MAX_LISTED_FILES]))
        return FileNotFoundError(f"{message} Did you mean {listing}?")
    return FileNotFoundError(f"{message} Move the file there, or pass its absolute path.")


def _find_nearby_files(path: Path) -> list[Path]:
    """Return the files called `path.name` near `path` or the working directory.

    If there are none, return the file with the most similar name in those two directories.
    """
    roots = list(dict.fromkeys([path.parent, Path.cwd()]))
    directories = roots + [
        directory.resolve()
        for root in roots
        for pattern in NEARBY_DIRECTORY_PATTERNS
        for directory in sorted(root.glob(pattern))
    ]
    candidates = [directory / path.name for directory in dict.fromkeys(directories)]
    if matches := list(filter(Path.is_file, candidates)):
        return matches
    file_by_name = {
        file.name.casefold(): file for root in roots for file in root.glob("*") if file.is_file()
    }
    closest_name = find_closest_name(path.name.casefold(), file_by_name, cutoff=MIN_NAME_SIMILARITY)
    return [file_by_name[closest_name]] if closest_name else []
