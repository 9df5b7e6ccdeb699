"""The disk cache of compiled code. It builds on Numba's private names, so `compile.py` can do without it.

It differs from Numba's own in three ways. Numba watches only the function's own file, where this watches its
whole folder. Numba numbers the signatures in one index, so two cold processes can swap each other's code, where
this gives each its own file. And a file that cannot be read or written costs a compile, and not an error.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, NullCache, UserProvidedCacheLocator
from numba.core.serialize import dumps

from kerceptron._runtime.output import atomic_path


@cache
def _source_digest(folder: Path) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).hexdigest()


class _GivenFolder(UserProvidedCacheLocator):
    """NUMBA_CACHE_DIR, even where it can only be read, as in a container image. Numba would pass over it."""

    def ensure_cache_path(self) -> None:
        Path(self.get_cache_path()).mkdir(parents=True, exist_ok=True)


class _Serializer(CompileResultCacheImpl):
    _locator_classes = (_GivenFolder, *CompileResultCacheImpl._locator_classes)


class CodeCache(NullCache):
    """The files of one function, each a checksum and then the code. `on_miss` hears of each compile."""

    def __init__(self, function: Callable[..., Any], on_miss: Callable[[], None]) -> None:
        self._serializer, self._on_miss = _Serializer(function), on_miss
        self._source = Path(function.__code__.co_filename).parent
        self.folder = Path(self._serializer.locator.get_cache_path())

    def _path(self, signature: Any, codegen: Any) -> Path:
        variant = repr((tuple(signature), codegen.magic_tuple(), numba.config.BOUNDSCHECK))
        digest = hashlib.sha256(variant.encode()).hexdigest()[:16]
        return self.folder / f"{self._serializer.filename_base}.{digest}.nbc"

    def _checksum(self, code: bytes) -> bytes:
        """Return a digest of the code, its source and Numba's version. Damaged machine code could crash."""
        stamp = f"{numba.__version__} {_source_digest(self._source)}".encode()
        return hashlib.sha256(stamp + code).hexdigest().encode()

    def _load(self, signature: Any, context: Any) -> Any:
        context.refresh()
        checksum, _, code = self._path(signature, context.codegen()).read_bytes().partition(b"\n")
        if checksum != self._checksum(code):
            return None
        return self._serializer.rebuild(context, pickle.loads(code))

    def _save(self, signature: Any, result: Any) -> None:
        if not self._serializer.check_cachable(result):
            return
        path, code = self._path(signature, result.codegen), dumps(self._serializer.reduce(result))
        self.folder.mkdir(parents=True, exist_ok=True)
        with atomic_path(path) as draft:
            draft.write_bytes(self._checksum(code) + b"\n" + code)

    # Numba calls these two. Neither a full disk nor a change in its private names may stop a fit.

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(Exception):
            if (found := self._load(*arguments)) is not None:
                return found
        self._on_miss()
        return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            self._save(*arguments)
