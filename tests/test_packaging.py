"""The requirements in pyproject.toml and environment.yml."""

import ast
import json
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]


def test_paper_extra_pins_every_library_in_the_provenance():
    records = list((ROOT / "results").glob("*.json"))
    assert records
    minimum_versions = {item.name: item for item in map(Requirement, PROJECT["dependencies"])}
    pinned = dict(entry.split("==") for entry in EXTRAS["paper"])
    for record in records:
        versions = json.loads(record.read_text(encoding="utf-8"))["versions"]
        assert pinned.keys() == versions.keys() - {"python", "fairfs"}
    assert all(version in minimum_versions[name].specifier for name, version in pinned.items())


def test_every_imported_library_is_declared():
    modules = set()
    for path in ROOT.glob("fairfs/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
    packages = {module.partition(".")[0] for module in modules}
    packages -= {*sys.stdlib_module_names, "fairfs", "distributed", "fairlearn"}  # two are extras
    distributions = packages_distributions()
    imported = {canonicalize_name(distributions[package][0]) for package in packages}
    assert imported <= {Requirement(entry).name for entry in PROJECT["dependencies"]}


def test_every_file_requires_the_same_python():
    version = (ROOT / ".python-version").read_text().strip()
    assert PROJECT["requires-python"] == f">={version}"
    environment = yaml.safe_load((ROOT / "environment.yml").read_text())
    assert f"python>={version}" in environment["dependencies"]
    assert f"sys.version_info < ({version.replace('.', ', ')})" in (ROOT / "Makefile").read_text()


def test_citation_has_the_package_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == PROJECT["version"]


def test_public_modules_are_lazy_attributes_of_the_package():
    program = (
        "import sys, fairfs; assert 'sklearn' not in sys.modules; "
        "[getattr(fairfs, name) for name in fairfs.__all__]; fairfs.plots.plot_path"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
