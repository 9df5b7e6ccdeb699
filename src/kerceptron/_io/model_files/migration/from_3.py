"""From a document of format version 3 to one of version 4. A new field with a default needs no step here."""

from kerceptron._io.model_files.migration.documents import Document, Tensors, objects


def upgrade(old: Document, tensors: Tensors) -> Document:
    for part in objects(old):
        if "singletons" in part:
            part["rare_levels"] = part.pop("singletons")
        if isinstance(part.get("monotonic_cst"), list):
            part["monotonic_cst"] = {"list": part["monotonic_cst"]}
    return old
