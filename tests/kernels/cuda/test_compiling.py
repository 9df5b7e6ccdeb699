"""The programs compile for each generation of card, with no card at hand."""

import re
from types import SimpleNamespace

import pytest

from kerceptron.kernels import Sigmoid
from kerceptron.kernels._split import SameLevel
from tests.kernels.cuda.cases import FRACTIONAL_POWER, KERNELS, needs_extra

pytestmark = needs_extra

H100 = (9, 0)
GENERATIONS = [(8, 0), (8, 6), (8, 7), (8, 9), H100, (10, 0), (10, 1), (10, 3), (12, 0)]


@pytest.fixture
def compile_for(monkeypatch):
    from numba import cuda

    from kerceptron.kernels._engine.cuda import tiles

    def compile_program(generation, program, kernel, precision, output):
        # Numba asks the current card for its generation whenever one function calls another.
        card = SimpleNamespace(compute_capability=generation)
        monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: card)
        formula = kernel._formula()
        variant = tiles.Variant(
            formula.metric, formula.profile, formula.whole_degree, precision, tiles.SHAPES[precision]
        )
        function, signature = getattr(tiles, program)(variant)
        return cuda.compile(function, signature, device=False, abi="numba", cc=generation, output=output)[0]

    return compile_program


@pytest.fixture
def instructions(compile_for):
    def listed(*variant):
        return re.findall(r"^\t(?:@\S+ )?([a-z][\w.]*)", compile_for(H100, *variant, "ptx"), re.MULTILINE)

    return listed


@pytest.mark.slow
@pytest.mark.parametrize("program", ["storing_program", "weighing_program"])
@pytest.mark.parametrize("generation", GENERATIONS, ids=lambda cc: f"sm_{cc[0]}{cc[1]}")
def test_each_generation_gets_a_cubin(compile_for, generation, program):
    """It links as `cuda.jit` does on a card. The generations take turns at the kernels and precisions."""
    from cuda.core import Linker, LinkerOptions, ObjectCode

    turn = GENERATIONS.index(generation)
    kernel, precision = [*KERNELS, SameLevel(), FRACTIONAL_POWER][turn % 8], ("float32", "float64")[turn % 2]
    code = ObjectCode.from_ltoir(compile_for(generation, program, kernel, precision, "ltoir"))
    options = LinkerOptions(arch=f"sm_{generation[0]}{generation[1]}", link_time_optimization=True)
    cubin = bytes(Linker(code, options=options).link("cubin").code)
    assert cubin.startswith(b"\x7fELF")
    assert b".text._ZN" in cubin  # The program itself, and not an empty module.


def having(part, instructions):
    return {name for name in instructions if part in name}


@pytest.mark.parametrize("kernel", [*KERNELS, SameLevel()], ids=repr)
def test_float32_apply_stays_in_float32_and_in_registers(instructions, kernel):
    found = instructions("weighing_program", kernel, "float32")
    assert having("f64", found) == {"cvt.f64.f32", "mov.f64", "ld.global.f64", "add.f64", "st.global.f64"}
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
@pytest.mark.parametrize("kernel", [*KERNELS, SameLevel(), FRACTIONAL_POWER], ids=repr)
def test_float32_matrix_has_no_float64(instructions, kernel):
    found = instructions("storing_program", kernel, "float32")
    assert "st.global.f32" in found
    assert not having("f64", found)
