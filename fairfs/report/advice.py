"""Format errors and warnings with the command's flags, or with a notebook's parameters."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from fairfs._utils.diagnostics import READING_PARAMETERS, Diagnostic, InputError, Parameter

# These parameters take several values. A hint about one value applies even if others were passed.
REPEATABLE_PARAMETERS = ("drop", "keep", "categorical", "cut", "missing", "sensitive")


@dataclass(frozen=True)
class Advice:
    """Format errors and warnings about data for the interface that the user called.

    Parameters
    ----------
    parameters : mapping
        The arguments that the user passed, by their Python names.
    as_flags : bool, default=False
        Whether to format parameters as command-line flags.

    Examples
    --------
    >>> from fairfs.report.advice import Advice
    >>> Advice({}, as_flags=True).format_parameter("min_group_size", 30)
    '--min-group-size 30'
    """

    parameters: Mapping[str, object]
    as_flags: bool = False

    def was_passed(self, name: str) -> bool:
        """Return whether the parameter or reading option `name` has a non-default value."""
        options = self.parameters.get("reading") if name in READING_PARAMETERS else self.parameters
        value = options.get(name) if isinstance(options, Mapping) else None
        return value not in (None, 1) if name == "min_group_size" else bool(value)

    def format_parameter(self, name: str, value: object = None) -> str:
        """Return the parameter `name`, with `value` if there is one, in the interface's syntax."""
        return Parameter(name, value).format(as_flags=self.as_flags)

    def warning(self, message: str) -> str:
        """Format a warning, without the hints that the user has already followed.

        Parameters
        ----------
        message : str
            An item of ``Dataset.warnings``, ``NewRows.warnings`` or `fairfs.audit.leaks`. Any
            other string is returned unchanged.

        Returns
        -------
        str
            The warning in the interface's syntax.
        """
        if not isinstance(message, Diagnostic):
            return message
        names = {*self.parameters, *READING_PARAMETERS}.difference(REPEATABLE_PARAMETERS)
        passed = set(filter(self.was_passed, names))
        return message.format_message(as_flags=self.as_flags, passed=passed)

    @contextmanager
    def on_errors(self) -> Iterator[None]:
        """Return a context manager that formats errors about the input for the interface.

        Raises
        ------
        ValueError
            Replaces an error about the input. The type is the built-in one because the command
            receives only the name of an exception that is raised in its notebook.
        """
        try:
            yield
        except InputError as error:
            raise ValueError(error.diagnostic.format_message(as_flags=self.as_flags)) from None
