"""scikit-learn's own tests of `sklearn.svm`, run from its installed package with our classes put in."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import sklearn.svm

from tests.svm import with_our_classes

# The tests that may fail, each with its topic under "Every difference" in docs/from-svc.md.
DIFFERENCES = {
    "test_svr_errors": "A callable kernel",
    "test_custom_kernel_not_array_input": "A callable kernel",
    "test_tweak_params": "Private attributes",
    "test_gamma_scale": "Private attributes",
    "test_svc_raises_error_internal_representation": "Private attributes",
    "test_negative_weights_svc_leave_just_one_label": "Messages",
    "test_svc_nonfinite_params": "Messages",
    "test_negative_weight_equal_coeffs": "`support_`, `dual_coef_`",
    "test_svc_invalid_break_ties_param": "`break_ties`",
    "test_bad_input": "Sparse rows",
    "test_probability_raises_futurewarning": "`probability`",
    "test_svc_nusvc_probA_probB_deprecated": "`probA_`, `probB_`",
    "test_sparse_oneclasssvm": "A row on the boundary",
}
ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", with_our_classes.NAMES)
def test_importing_the_plugin_leaves_our_tests_their_oracle(name):
    assert getattr(sklearn.svm, name).__module__.startswith("sklearn.")


def test_each_allowed_failure_is_a_documented_difference():
    page = (ROOT / "docs/from-svc.md").read_text("utf-8")
    assert [topic for topic in DIFFERENCES.values() if f"\n| {topic} |" not in page] == []


@pytest.mark.slow
@pytest.mark.skipif(
    not sklearn.__version__.startswith("1.9."), reason="the differences are from scikit-learn 1.9"
)
def test_nine_in_ten_pass_and_the_rest_are_known(tmp_path):
    folder, record = Path(sklearn.svm.__file__).parent / "tests", tmp_path / "outcomes.json"
    options = ["-c", os.devnull, "--noconftest", "-p", "no:cacheprovider", "-p", "tests.svm.with_our_classes"]
    run = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "--tb=line",
            *options,
            folder / "test_svm.py",
            folder / "test_sparse.py",
        ],
        cwd=ROOT,
        env={**os.environ, "OUTCOMES": str(record)},
        capture_output=True,
        text=True,
    )
    assert run.returncode in (0, 1), run.stdout + run.stderr
    outcomes = json.loads(record.read_text())
    failed = {name.split("[")[0].split()[0] for name, passed in outcomes.items() if not passed}
    assert failed <= DIFFERENCES.keys(), run.stdout
    assert len(outcomes) > 200
    assert sum(outcomes.values()) >= 0.9 * len(outcomes)
