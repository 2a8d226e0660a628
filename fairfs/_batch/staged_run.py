"""The output of ``fairfs run``: stage the new files, archive the previous run, and rename.

The notebooks read and write in a new staging directory, so they never see the files of a previous
run. Checkpoints are outside the staging directory and the manifest, so any later run can use them.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path

from fairfs._batch.notebooks import UNFINISHED_SUFFIX
from fairfs._batch.output_directory import OutputDirectory, copy_files, hash_file, list_files

CONFLICT_ADVICE = (
    "Pass another --output, or move the files out of the directory and run the same command again."
)


class StagedRun:
    """The files of one run. The constructor raises if the run could overwrite a user's file.

    Parameters
    ----------
    path : Path
        The output directory.
    entry_names : iterable of str
        The names of the parameter file's entries.
    reuse_results : bool
        Whether the run only analyses the sweep results in `path`. Those results are then not
        archived, and neither are the other files of the entries that wrote them.

    Attributes
    ----------
    reused_hashes : dict
        The SHA-256 of each reused file, by name.
    staging_directory : Path
        The directory in which the notebooks read and write. `start_staging` creates it.
    """

    def __init__(self, path: Path, entry_names: Iterable[str], *, reuse_results: bool) -> None:
        self.path = path
        self.reused_hashes = _hash_sweep_results(path) if reuse_results else {}
        self._output = OutputDirectory(path, "run", CONFLICT_ADVICE)
        self._entry_by_name: dict[str, str] = {}  # the staged files of the finished entries

        records = self._output.records
        reused_entries = {record.entry for record in records if record.name in self.reused_hashes}
        self._outdated_names = {
            record.name for record in records if record.entry not in reused_entries
        }
        notebook_names = [
            f"notebooks/{name}{suffix}"
            for name in entry_names
            for suffix in (".ipynb", UNFINISHED_SUFFIX)
        ]
        self._output.check_replaceable(
            [*notebook_names, *self._outdated_names, *self._list_ambiguous_files()]
        )

    def start_staging(self) -> None:
        """Create the staging directory, with a copy of the reused results."""
        self.staging_directory = self._output.create_staging_directory()
        copy_files(self.reused_hashes, self.path, self.staging_directory)

    def record_entry(self, entry_name: str) -> None:
        """Record that an entry has finished, and that it wrote the newly staged files."""
        if self.reused_hashes and _hash_sweep_results(self.staging_directory) != self.reused_hashes:
            raise FileExistsError(
                f"{entry_name} wrote sweep results, which would mix with those of a previous run "
                f"in {self.path}. List that entry first, or pass another --output."
            )
        for name in list_files(self.staging_directory):
            if name not in self.reused_hashes:
                self._entry_by_name.setdefault(name, entry_name)

    def commit_files(self) -> Path | None:
        """Commit the finished entries' files, and the executed notebook of a failed entry.

        The previous run is archived first, unless no entry finished. Any other file remains in the
        staging directory, which is removed if it is empty.

        Returns
        -------
        Path or None
            The directory in which the previous run was archived, if it was.
        """
        staged_names = list_files(self.staging_directory)
        failed_notebooks = list_files(self.staging_directory, f"notebooks/*{UNFINISHED_SUFFIX}")
        entry_by_name = dict.fromkeys(failed_notebooks, "") | {
            name: entry for name, entry in self._entry_by_name.items() if name in staged_names
        }
        archive_directory = None
        if self._entry_by_name:
            archive_directory = self._output.archive_files({*self._outdated_names, *entry_by_name})
        self._output.commit_files(self.staging_directory, entry_by_name)

        for name, sha256 in _hash_sweep_results(self.staging_directory).items():
            if sha256 == self.reused_hashes.get(name):
                (self.staging_directory / name).unlink()
        if not list_files(self.staging_directory):
            shutil.rmtree(self.staging_directory)
        return archive_directory

    def _list_ambiguous_files(self) -> list[str]:
        """List the results, tables and figures that could be mistaken for this run's output.

        If the manifest covers all sweep results, any other file is a user's addition and may stay.
        """
        recorded_names = {record.name for record in self._output.records}
        has_known_origin = (
            recorded_names and recorded_names >= _hash_sweep_results(self.path).keys()
        )
        if self.reused_hashes or has_known_origin:
            return []
        return list_files(self.path, "results/**/[!.]*") + list_files(self.path, "figures/[!.]*")


def _hash_sweep_results(directory: Path) -> dict[str, str]:
    """Return the SHA-256 of each sweep result file and provenance file in an output directory."""
    stems = [name.removesuffix(".csv.gz") for name in list_files(directory, "results/*.csv.gz")]
    names = [stem + suffix for stem in stems for suffix in (".csv.gz", ".json")]
    return {name: hash_file(directory / name) for name in names if (directory / name).is_file()}
