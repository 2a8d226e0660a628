"""Detect the character encoding of a text file, and open the file."""

import codecs
import math
from pathlib import Path
from typing import TextIO

import charset_normalizer

from fairfs._utils.diagnostics import Diagnostic, InputError, Parameter

# One code page per script, because a few letters cannot distinguish the code pages of one script.
ENCODINGS = ("utf_8", "utf_16", "cp1252", "cp1251", "cp1253", "gb18030", "cp932")


def detect_encoding(path: Path, default: str | None, diagnostics: list[Diagnostic]) -> str:
    """Return UTF-8 or else `default` if the file is valid in it, or the best of ``ENCODINGS``."""
    preferred = ["utf_8", "utf_16"]  # UTF-16 also needs a byte order mark to match
    if default:
        preferred.append(charset_normalizer.utils.iana_name(get_codec_name(default), strict=False))
    candidates = list(dict.fromkeys([*preferred, *ENCODINGS]))
    # The default threshold rejects valid tables, whose symbols and digits are unlike prose.
    matches = charset_normalizer.from_path(
        path, cp_isolation=candidates, threshold=math.inf, preemptive_behaviour=False
    )
    scores = {
        name: (match.chaos, -match.coherence)
        for match in matches
        for name in match.could_be_from_charset
    }
    valid_encodings = [name for name in candidates if name in scores]
    if not valid_encodings:
        raise make_decoding_error(path, " or ".join(candidates))
    if valid_encodings[0] in preferred:
        return valid_encodings[0]
    encoding = min(valid_encodings, key=scores.__getitem__)
    diagnostics.append(
        Diagnostic(
            "assumed_encoding",
            f"The file is not UTF-8, and was decoded as {encoding}.",
            t"If characters look wrong, pass {Parameter('encoding')}.",
        )
    )
    return encoding


def make_decoding_error(path: Path, encoding: str) -> InputError:
    """Return the error for a file that is not valid in `encoding`."""
    return InputError(
        "undecodable_file",
        t"{path.name} cannot be decoded as {encoding}. Pass {Parameter('encoding')}.",
    )


def get_codec_name(encoding: str) -> str:
    """Return Python's canonical name for `encoding`."""
    try:
        return codecs.lookup(encoding).name
    except LookupError:
        raise InputError(
            "unknown_encoding",
            t"There is no encoding {encoding!r}. A valid example is "
            t"{Parameter('encoding', 'cp1251')}.",
        ) from None


def open_text(path: Path, encoding: str) -> TextIO:
    """Open a text file for reading, and skip a UTF-8 byte order mark."""
    codec_name = get_codec_name(encoding)
    return path.open(encoding="utf-8-sig" if codec_name == "utf-8" else codec_name)
