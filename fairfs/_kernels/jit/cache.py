"""A disk cache of compiled functions that can neither fail a fit nor change its result.

numba's cache numbers its files in an index that has no lock, so two machines with different CPUs
that use one directory can load each other's machine code. It also raises an exception if it cannot
write, loads corrupt files, and is not invalidated by `NUMBA_BOUNDSCHECK` or by a change to a callee
in another file.

Invariants:

- A file's name identifies the function, its signature, the CPU and the bounds-check mode.
- A file's checksum covers its content, numba's version and the source code.
- A file is written atomically. If loading fails for any reason, the function is compiled again.
"""

import hashlib
import inspect
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from fairfs._utils.atomic_write import write_atomically

CHECKSUM_BYTES = hashlib.sha256().digest_size


@cache
def _hash_sources(source_directory: Path) -> bytes:
    """Hash numba's version and the modules in `source_directory` and in this package."""
    digest = hashlib.sha256(numba.__version__.encode())
    paths = {*source_directory.glob("[!.]*.py"), *Path(__file__).parent.glob("[!.]*.py")}
    for path in sorted(paths):
        digest.update(path.read_bytes())
    return digest.digest()


class _OverloadStore:
    """The cache files of one function, one for each key. A key has the signature and the CPU."""

    def __init__(self, directory: Path, filename_prefix: str, source_hash: bytes) -> None:
        self.directory = directory
        self.filename_prefix = filename_prefix
        self.source_hash = source_hash

    def _get_path(self, key: tuple) -> Path:
        bounds_check = numba.config.BOUNDSCHECK  # type: ignore[attr-defined]
        key_hash = hashlib.sha256(repr((key, bounds_check)).encode()).hexdigest()
        return self.directory / f"{self.filename_prefix}.{key_hash[:16]}.nbc"

    def _compute_checksum(self, payload: bytes) -> bytes:
        return hashlib.sha256(self.source_hash + payload).digest()

    def load(self, key: tuple) -> tuple | None:
        content = self._get_path(key).read_bytes()
        checksum = content[:CHECKSUM_BYTES]
        payload = content[CHECKSUM_BYTES:]
        return pickle.loads(payload) if checksum == self._compute_checksum(payload) else None

    def save(self, key: tuple, overload: tuple) -> None:
        payload = dumps(overload)
        write_atomically(self._get_path(key), self._compute_checksum(payload) + payload)


class KernelCache(FunctionCache):
    """A function cache with numba's directory and serialization, and this module's file format."""

    def __init__(self, function: Callable) -> None:
        super().__init__(function)
        self._cache_file = _OverloadStore(
            directory=Path(self.cache_path),
            filename_prefix=self._impl.filename_base,
            source_hash=_hash_sources(Path(inspect.getfile(function)).parent),
        )

    def load_overload(self, signature: object, context: object) -> object:
        with suppress(Exception):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: object, overload: object) -> None:
        with suppress(Exception):
            super().save_overload(signature, overload)
