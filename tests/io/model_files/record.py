"""Record a file and its answers for each kind of model that has none: python -m tests.io.model_files.record

Recorded files stand for what users have saved, so they are never rewritten.
"""

import json

from kerceptron import save
from kerceptron._io.model_files.container import FORMAT_VERSION
from tests.io.model_files.models import KINDS, answers, fitted
from tests.io.model_files.tampering import RECORDS

if __name__ == "__main__":
    (folder := RECORDS / f"version_{FORMAT_VERSION}").mkdir(exist_ok=True)
    for kind in KINDS:
        if not (path := folder / f"{kind}.model").exists():
            save(fitted(kind), path)
            expected = {method: values.tolist() for method, values in answers(fitted(kind)).items()}
            path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
