"""The notebooks, parameter files, results and documentation that are distributed with fairfs."""

from pathlib import Path


def get_bundled_directory(name: str) -> Path:
    """Return the directory `name`, such as ``notebooks``, of an installed wheel or a checkout."""
    package = Path(__file__).parents[1]
    bundle = package / "_bundle"
    return (bundle if bundle.is_dir() else package.parent) / name
