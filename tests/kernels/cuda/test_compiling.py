"""The programs compile for an H100, with no card at hand."""

import re
from types import SimpleNamespace

import pytest

from kerceptron.kernels import Sigmoid
from tests.kernels.cuda.cases import FRACTIONAL_POWER, KERNELS, needs_extra

pytestmark = needs_extra

H100 = (9, 0)


@pytest.fixture
def instructions(monkeypatch):
    from numba import cuda

    from kerceptron.kernels._engine.cuda import tiles

    # Numba asks the current card for its generation whenever one function calls another.
    monkeypatch.setattr(
        "numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=H100)
    )

    def compile_to_ptx(program, kernel, precision):
        formula = kernel._formula()
        variant = tiles.Variant(
            formula.metric, formula.profile, formula.whole_degree, precision, tiles.SHAPES[precision]
        )
        ptx, _ = cuda.compile_ptx(*getattr(tiles, program)(variant), cc=H100)
        return re.findall(r"^\t(?:@\S+ )?([a-z][\w.]*)", ptx, re.MULTILINE)

    return compile_to_ptx


def having(part, instructions):
    return {name for name in instructions if part in name}


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_float32_apply_stays_in_float32_and_in_registers(instructions, kernel):
    found = instructions("weighing_program", kernel, "float32")
    assert having("f64", found) == {"cvt.f64.f32", "st.global.f64", "atom.global.add.f64"}
    assert found.count("cvt.f64.f32") <= 2  # A tile's sum, and none of its values.
    assert having("ld.shared", found)
    assert not having("local", found) | having("call", found) | having("tanh.approx", found)


@pytest.mark.slow
@pytest.mark.parametrize("program", ["storing_program", "weighing_program"])
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_float64_stays_in_float64_and_in_registers(instructions, kernel, program):
    found = instructions(program, kernel, "float64")
    assert having("st.global", found) == {"st.global.f64"}
    assert not having("local", found)
    # NVIDIA's float64 tanh finds a whole exponent in float32. Nothing else may round to it.
    assert isinstance(kernel, Sigmoid) or not having("f32.f64", found)


@pytest.mark.slow
@pytest.mark.parametrize("kernel", [*KERNELS, FRACTIONAL_POWER], ids=repr)
def test_float32_matrix_has_no_float64(instructions, kernel):
    found = instructions("storing_program", kernel, "float32")
    assert "st.global.f32" in found
    assert not having("f64", found)
