"""From a document of format version 3 to one of version 4. A new field with a default needs no step here."""

from kerceptron._io.model_files.migration.documents import Document, Tensors, objects
from kerceptron._runtime.saved import require, require_keys


def upgrade(old: Document, tensors: Tensors) -> Document:
    for part in objects(old):
        if "singletons" in part:
            part["rare_levels"] = part.pop("singletons")
        if isinstance(part.get("monotonic_cst"), list):
            part["monotonic_cst"] = {"list": part["monotonic_cst"]}
    if old["kind"] == "table":
        _table(old)
    return old


def _table(table: Document) -> None:
    """A table's columns are now profiles for every learner, and its cut-off is only the threshold."""
    if (cutoff := table.pop("cutoff")) is not None:
        require(cutoff.pop("positive") == table["positive"], "the table has a cut-off for another class")
        require_keys(cutoff, ["threshold"], "cutoff")
    table["threshold"], encoding = cutoff and cutoff["threshold"], table["encoding"]
    if encoding["kind"] in ("columns", "typed"):
        numbers, categories = encoding.pop("numeric"), encoding.pop("categorical")
        scales = [{name: column.pop(name) for name in ("fill", "offset", "scale")} for column in numbers]
        for column in numbers:
            if column["type"]["kind"] == "date" and column["low"] is not None:  # They were in days.
                column |= {end: 86_400 * float(column[end]) for end in ("low", "high")}
        for column in categories:
            column |= {"type": {"kind": "category"}, "levels": column.pop("values")}
        encoding["profiles"] = profiles = [*numbers, *categories]
        if encoding["kind"] == "columns":
            encoding["scales"] = scales
        else:  # Version 2 kept a learned kernel's columns of each kind apart.
            profiles += [{"name": name, "type": {"kind": "text"}} for name in encoding.pop("text")]
            order, names = encoding.pop("order"), [profile["name"] for profile in profiles]
            require(sorted(order) == sorted(names), "the table orders other columns")
            places = {name: place for place, name in enumerate(order)}
            profiles.sort(key=lambda profile: places[profile["name"]])
    if encoding["kind"] in ("typed", "profiles"):
        encoding["kind"] = "columns"
