"""Changing a model file and giving it a valid checksum again, as another program could."""

import json
from pathlib import Path

from kerceptron._io.model_files import container

RECORDS = Path(__file__).parents[2] / "model_files"
RECORDED = sorted(RECORDS.glob("version_*/*.model"))
VERSION_1 = RECORDS / "version_1"


def opened(kind, version=1):
    return container.read(VERSION_1.with_name(f"version_{version}") / f"{kind}.model")[1:]


def seal(path, model, tensors, version=1):
    text = json.dumps({"format_version": version, "model": model})
    path.write_bytes(container.pack(text, {name: tensor.copy() for name, tensor in tensors.items()}))
    return path


def slots(document):
    """(holder, key) of every value in a JSON document."""
    for key in document if isinstance(document, dict) else range(len(document)):
        yield document, key
        if isinstance(document[key], (dict, list)) and len(document[key]) < 100:
            yield from slots(document[key])
