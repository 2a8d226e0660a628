"""Write a file so that readers see either its previous content or all of its new content."""

import uuid
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Write `content` to a temporary file beside `path`, and rename that file to `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        temporary_path.write_bytes(content)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
