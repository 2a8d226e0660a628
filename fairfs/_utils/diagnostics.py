"""Structured errors and warnings about data, which each interface formats in its own syntax.

A message is a t-string that interpolates a `Parameter` wherever it refers to one. The command
formats a parameter as a flag, and Python and the notebooks format it as a keyword argument.
This module imports only the standard library, so that the command starts quickly.
"""

import json
import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import StrEnum
from string.templatelib import Interpolation, convert
from typing import Any, Self

# In Python, these parameters are keys of the `reading` dict.
READING_PARAMETERS = ("separator", "decimal", "encoding", "sheet", "missing", "header_rows")


class Severity(StrEnum):
    """How much a diagnostic affects the results.

    Attributes
    ----------
    INFO
        The condition was handled automatically.
    WARNING
        The user should check the condition.
    CRITICAL
        The condition can invalidate the results, as target leakage and repeated entities do.
    ERROR
        The input is rejected.
    """

    INFO = "info"
    WARNING = "warning"
    CRITICAL = "critical"
    ERROR = "error"


@dataclass(frozen=True)
class Parameter:
    """A reference to a parameter in a message.

    Parameters
    ----------
    name : str
        The parameter's name in Python, or its key in ``reading``.
    value : object, optional
        A value for the parameter, as it is passed in Python.

    Examples
    --------
    >>> print(Parameter("missing", ["V71"]).format())
    reading={"missing": ["V71"]}
    >>> print(Parameter("missing", ["V71"]).format(as_flags=True))
    --missing V71
    """

    name: str
    value: object = None

    def format(self, *, as_flags: bool = False) -> str:
        """Return the parameter as a keyword argument or, with `as_flags`, as command-line flags."""
        return self._format_flags() if as_flags else self._format_keyword()

    def _format_keyword(self) -> str:
        name = self.name
        value = self.value
        if value is None:
            return f'reading["{name}"]' if name in READING_PARAMETERS else name
        if name in READING_PARAMETERS:
            name, value = "reading", {name: value}
        if isinstance(value, str | list | dict):
            value = json.dumps(value, ensure_ascii=False)
        return f"{name}={value}"

    def _format_flags(self) -> str:
        flag = "--" + self.name.replace("_", "-")
        match self.value:
            case None:
                return flag
            case dict(lists):
                arguments = [f"{key}={','.join(map(str, items))}" for key, items in lists.items()]
            case list(items):
                arguments = list(map(str, items))
            case value:
                arguments = [str(value)]
        # argparse would parse a separate argument that starts with a hyphen as another flag.
        return " ".join(
            flag + ("=" if argument.startswith("-") else " ") + shlex.quote(argument)
            for argument in arguments
        )


type Message = Iterable[str | Interpolation | Parameter]  # a t-string, a string, or rendered parts
type MessageParts = tuple[str | Parameter, ...]


def _render_values(message: Message) -> MessageParts:
    """Render each interpolation of `message` as an f-string would, except the parameters."""
    if isinstance(message, str):
        return (message,)
    parts: list[str | Parameter] = []
    for part in message:
        match part:
            case Interpolation(Parameter() as parameter):
                parts.append(parameter)
            case Interpolation(value, _, conversion, format_spec):
                parts.append(format(convert(value, conversion), format_spec))
            case _:
                parts.append(part)
    return tuple(parts)


def _join_messages(messages: Iterable[MessageParts], *, as_flags: bool) -> str:
    def format_part(part: str | Parameter) -> str:
        return part if isinstance(part, str) else f"`{part.format(as_flags=as_flags)}`"

    return " ".join("".join(map(format_part, parts)) for parts in messages)


class Diagnostic(str):
    """A message about data, with a code and a severity. As a string, it is the Python form.

    Parameters
    ----------
    code : str
        Identifies the condition, independently of the wording.
    message : t-string or str
        Describes the condition. It may interpolate `Parameter` objects.
    *hints : t-string or str
        Sentences that suggest a fix. `format_message` can omit those that were already followed.
    severity : Severity, default=Severity.WARNING
        How much the condition affects the results.

    Examples
    --------
    >>> keep = Parameter("keep", ["zip"])
    >>> warning = Diagnostic("excluded_column", "'zip' was excluded.", t"Pass {keep} to use it.")
    >>> print(warning)
    'zip' was excluded. Pass `keep=["zip"]` to use it.
    >>> print(warning.format_message(as_flags=True))
    'zip' was excluded. Pass `--keep zip` to use it.
    """

    code: str
    severity: Severity
    message: MessageParts
    hints: tuple[MessageParts, ...]

    def __new__(
        cls, code: str, message: Message, *hints: Message, severity: Severity = Severity.WARNING
    ) -> Self:
        messages = [_render_values(sentence) for sentence in (message, *hints)]
        diagnostic = super().__new__(cls, _join_messages(messages, as_flags=False))
        diagnostic.code = code
        diagnostic.severity = severity
        diagnostic.message = messages[0]
        diagnostic.hints = tuple(messages[1:])
        return diagnostic

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (self.code, self.message, *self.hints)

    def format_message(self, *, as_flags: bool = False, passed: Collection[str] = ()) -> str:
        """Return the message and its hints as one string.

        Parameters
        ----------
        as_flags : bool, default=False
            Whether to format parameters as command-line flags.
        passed : collection of str, default=()
            Parameter names. A hint that refers to any of them is omitted.

        Returns
        -------
        str
            The text, in which each parameter is enclosed in backticks.
        """
        hints = [
            hint
            for hint in self.hints
            if not any(isinstance(part, Parameter) and part.name in passed for part in hint)
        ]
        return _join_messages([self.message, *hints], as_flags=as_flags)


class InputError(ValueError):
    """The data or a parameter is invalid.

    ``str(error)`` is the Python form of the message, followed by the equivalent command-line flags.

    Parameters
    ----------
    code : str
        Identifies the condition, independently of the wording.
    message : t-string or str
        Describes the condition and its fix. It may interpolate `Parameter` objects.

    Attributes
    ----------
    diagnostic : Diagnostic
        The structured message, with the severity ``Severity.ERROR``.
    """

    def __init__(self, code: str, message: Message) -> None:
        self.diagnostic = Diagnostic(code, message, severity=Severity.ERROR)
        flags = [
            Parameter(part.name).format(as_flags=True)
            for part in self.diagnostic.message
            if isinstance(part, Parameter)
        ]
        suffix = f" (Command line: {', '.join(dict.fromkeys(flags))}.)" if flags else ""
        super().__init__(self.diagnostic + suffix)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.diagnostic.code, self.diagnostic.message), vars(self)
