"""The file itself: safetensors, with a JSON document, a format version and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from kerceptron._runtime.output import PathLike, atomic_path
from kerceptron._runtime.version import __version__

FORMAT_VERSION = 4

_KEY, _CHECKSUM = "kerceptron", "sha256"
_LENGTH_BYTES = 8
# safetensors' limit on its header, and more than a tensor's type, shape and offsets take there.
_MOST_HEADER_BYTES, _ENTRY_BYTES = 100_000_000, 200
_SIGNATURE = b'{"__metadata__":{"kerceptron":'


def _checksum(text: str, tensors: dict[str, np.ndarray]) -> bytes:
    digest = hashlib.sha256(text.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"\n{name} {tensor.dtype.name} {list(tensor.shape)}\n".encode())
        digest.update(tensor.reshape(-1).data)
    return digest.digest()


def pack(text: str, tensors: dict[str, np.ndarray]) -> bytes:
    checksum = np.frombuffer(_checksum(text, tensors), np.uint8)
    return safetensors.numpy.save({**tensors, _CHECKSUM: checksum}, {_KEY: text})


def _header_bytes(text: str, tensors: dict[str, np.ndarray]) -> int:
    """Return an upper bound on the header's size. It holds `text` as a JSON string, so escaped once more."""
    return len(json.dumps(text)) + sum(len(name) + _ENTRY_BYTES for name in (*tensors, _CHECKSUM, _KEY))


def write(path: PathLike, model: Any, tensors: dict[str, np.ndarray]) -> None:
    document = {"format_version": FORMAT_VERSION, "written_by": __version__, "model": model}
    text = json.dumps(document, allow_nan=False, separators=(",", ":"))
    if (size := _header_bytes(text, tensors)) > _MOST_HEADER_BYTES:
        raise ValueError(
            f"Cannot save {path}: its names, labels and category levels take {size / 1e6:,.0f} MB, and a model "
            f"file holds {_MOST_HEADER_BYTES / 1e6:,.0f} MB of them. Shorten or drop the column with the longest values."
        )
    data = pack(text, tensors)
    with atomic_path(path) as draft:
        draft.write_bytes(data)


def read(path: PathLike) -> tuple[int, Any, dict[str, np.ndarray]]:
    """Return the format version, the model's document and its tensors."""
    with Path(path).open("rb") as file:
        start = file.read(_LENGTH_BYTES + len(_SIGNATURE))
        if not start.endswith(_SIGNATURE):
            raise ValueError(f"{path} is not a Kerceptron model file, or its start is damaged.")
        data = start + file.read()

    damaged = ValueError(f"{path} is damaged or truncated. Copy it again, or fit the model again.")
    header_end = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")
    try:
        text = json.loads(data[_LENGTH_BYTES:header_end])["__metadata__"][_KEY]
        document = json.loads(text)
        version = document["format_version"]
        # The version comes first, as a later one may store and check its tensors in another way.
        if not version > FORMAT_VERSION:
            tensors = safetensors.numpy.load(data)
            model, checksum = document["model"], tensors.pop(_CHECKSUM).tobytes()
    except (SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise damaged from error
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} is from a newer Kerceptron: it has format version {version}, and this release reads "
            f"up to version {FORMAT_VERSION}. Upgrade Kerceptron."
        )
    if checksum != _checksum(text, tensors) or version not in range(1, FORMAT_VERSION + 1):
        raise damaged
    return int(version), model, tensors
