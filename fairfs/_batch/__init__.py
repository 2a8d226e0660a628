"""Parameter files, notebook execution and output directories, for the ``fairfs`` command."""


class NotebookError(RuntimeError):
    """A notebook failed. The message names the notebook and the exception that it raised."""
