"""The four exercises of Practice: right answers, and the hint for each slip."""

import math
import re

import numpy as np
import pytest

from kerceptron.plots import example
from tests.plots.page.reader import numbers_in

GATE = "0,0,-1;0,1,-1;1,0,-1;1,1,1;end"
WORKED = "view=practice&data=three"
CELLS = ["k₁₁", "k₁₂", "k₁₃", "k₂₂", "k₂₃", "k₃₃"]
WORKED_MATRICES = {
    "linear": [5, 11, 17, 25, 39, 61],
    "poly": [25, 121, 289, 625, 1521, 3721],
    "sigmoid": np.tanh(0.02 * np.array([5, 11, 17, 25, 39, 61])),
    "rbf": np.exp(-0.1 * np.array([0, 8, 32, 0, 8, 0])),
    "laplacian": np.exp(-0.5 * np.array([0, 4, 8, 0, 4, 0])),
    "chi2": np.exp(-0.5 * np.array([0, 4 / 4 + 4 / 6, 16 / 6 + 16 / 8, 0, 4 / 8 + 4 / 10, 0])),
}
_CHECK = """answers => {
    for (const [name, value] of Object.entries(answers)) {
        const inputs = [...document.querySelectorAll(`#practice-form [name="${name}"]`)];
        const input = name === 'choice' ? inputs.find(radio => radio.value === value) : inputs[0];
        if (name !== 'choice') input.value = value;
        input.dispatchEvent(new Event('input', {bubbles: true}));
    }
    document.getElementById('check').click();
    const feedback = document.getElementById('practice-feedback');
    const hints = [...feedback.querySelectorAll('[data-hint]')].map(hint => hint.dataset.hint);
    return hints.length ? hints.filter(hint => hint !== 'number').join() : feedback.innerText;
}"""


def check(reader, answers):
    """Return the keys of the hints for these answers, or the feedback's text if it has none."""
    return reader.tab.evaluate(_CHECK, {name: str(value) for name, value in answers.items()})


def answer(reader, row, *weights):
    reader.tab.check(f"#choices [value='{row - 1}']")
    for box, weight in zip(reader.tab.locator("#answers input").all(), weights, strict=False):
        box.fill(weight)
    reader.tab.click("#check")
    return reader.text("#practice-feedback")


def test_practice_checks_each_answer_and_shows_the_working(reader):
    reader.open(f"view=practice&data=blank&start=0.3,-0.1,-0.2&rate=0.1&tie=positive&points={GATE}")
    assert reader.text("#practice-working") == ""
    reader.tab.click("#check")
    assert "First choose a row" in reader.text("#practice-feedback")
    assert "0.3·0 + (−0.1)·1 + (−0.2) = −0.3" in answer(reader, 2)
    assert "still missed" in answer(reader, 0)
    assert "w₂, b: Write a number" in answer(reader, 3, "0.2", "x")
    assert "w₂, b: The rule is" in answer(reader, 3, "0.2", "7", "-0.30001")
    reader.tab.set_viewport_size({"width": 390, "height": 500})  # As when a phone's keyboard opens.
    assert "Correct" in answer(reader, 3, "0,2", "−0.1", "-.30")
    assert "b ← b + η·y = −0.2 + 0.1·(−1) = −0.3" in reader.text("#practice-working")
    reader.press("Enter")
    assert "update 2" in reader.text("#question")
    assert reader.tab.locator("#answers input").first.input_value() == ""
    reader.tab.click("#reveal")
    assert "Update 2: row 4 is missed" in reader.text("#practice-working")
    reader.tab.click("#finish")
    reader.press("ArrowLeft")
    assert "Correct" in answer(reader, 0)
    assert "The data was separated" in reader.text("#practice-working")


@pytest.mark.slow
def test_practice_accepts_the_sum_of_long_decimals_as_they_are_printed(reader):
    exercise = "data=blank&start=1.2345678912345,0,0&points=1.2301234567891,1,-1;-3,-3,1;end"
    reader.open(f"view=practice&{exercise}")
    assert "w = (1.23457, 0)" in reader.text("#question")
    assert "(1.23012, 1)" in reader.text("#question")
    assert "w₁: The rule is" in answer(reader, 1, "0.00446", "-1", "-1")
    assert "Correct" in answer(reader, 1, "0.00445", "-1", "-1")
    reader.open(f"view=practice&{exercise}")
    assert "Correct" in answer(reader, 1, "0.00444443", "-1", "-1")


@pytest.mark.slow
def test_practice_on_many_points_offers_the_few_around_each_mistake(reader):
    X, y = example("blobs")
    reader.open("view=practice")
    w, questions = np.zeros(3), 0
    for row in list(range(len(X))) * 2:
        if y[row] * (w @ [*X[row], 1]) <= 0:
            w += y[row] * np.array([*X[row], 1])
            assert reader.tab.locator("#choices input").count() <= 6
            assert "Correct" in answer(reader, row + 1, *(f"{weight:.2f}" for weight in w))
            reader.press("Enter")
            questions += 1
    assert questions > 3


@pytest.mark.slow
def test_each_slip_in_an_update_has_its_hint_until_another_row_is_picked(reader):
    reader.open("view=practice&data=blank&start=7,1,4&rate=0.5&points=3,5,-1;-9,-9,1;end")
    for name, value, hint in [
        ("w₁", 8.5, "sign"),
        ("w₁", 4, "rate"),
        ("w₁", 10, "sign_and_rate"),
        ("w₁", 7, "weight_kept"),
        ("w₁", -1.5, "old_weight"),
        ("w₁", 4.5, "other_input"),
        ("w₁", 6.5, "no_input"),
        ("b", 4, "bias_kept"),
    ]:
        assert check(reader, {"choice": 0, "w₁": 5.5, "w₂": -1.5, "b": 3.5, name: value}) == hint
    reader.tab.check("#choices [value='1']")
    assert reader.text("#practice-feedback") == ""
    assert check(reader, {"choice": 0, "w₁": "11/2", "w₂": "–3/2", "b": "7 / 2"}) == "Correct."


def test_the_worked_matrix_is_accepted_and_shown_under_each_kernel(reader):
    reader.open("view=practice")
    reader.tab.click("#tasks [value=matrix]")
    assert reader.address()["data"] == "three"
    for kernel, values in WORKED_MATRICES.items():
        reader.go(f"{WORKED}&task=matrix&kernel={kernel}")
        answers = {name: round(value, 4) for name, value in zip(CELLS, values, strict=True)}
        assert check(reader, answers | {"k₂₃": values[4] * 1.001 + 0.0002}) == kernel
        assert check(reader, answers) == "Correct."
        assert reader.numbers("practice-working")["k"] == pytest.approx(list(values), rel=1e-5, abs=0)


# What each slip gives for k((1, 2), (3, −0.5)).
MATRIX_SLIPS = {
    "linear": {"pairs": 1 * 2 + 3 * -0.5, "signs": 4, "other_cell": 5},
    "poly&gamma=3&coef0_poly=1&degree=2": {
        "unfinished_poly": 7,
        "gamma": 9,
        "coef0": 36,
        "power_each": 81 + 9 + 1,
        "power_times": 14,
    },
    "sigmoid&gamma=0.25&coef0_sigmoid=0": {"unfinished_sigmoid": 0.5, "tan": math.tan(0.5), "digits": 0.46},
    "rbf&gamma=0.1": {
        "unfinished_exp": 10.25,
        "minus": math.exp(1.025),
        "squared": math.exp(-0.1 * math.sqrt(10.25)),
    },
    "laplacian&gamma=0.1": {"blocks": math.exp(-1.025), "absolute": math.exp(-0.05), "gamma": math.exp(-4.5)},
}


@pytest.mark.slow
def test_each_slip_in_the_matrix_has_its_hint(reader):
    reader.open()
    for kernel, slips in MATRIX_SLIPS.items():
        reader.go(f"view=practice&task=matrix&data=blank&kernel={kernel}&points=1,2,1;3,-0.5,-1;end")
        for hint, value in slips.items():
            assert check(reader, {"k₁₂": round(value, 4)}) == hint, kernel
    reader.go(f"{WORKED}&task=matrix&kernel=chi2&gamma=1")
    assert check(reader, {"k₁₂": 0.0003}) == "chi_divide"
    assert check(reader, {"k₁₂": round(math.exp(-2 / 4 - 2 / 6), 4)}) == "chi_square"
    assert check(reader, {"k₁₂": "", "k₁₁": 0}) == "same_point"


def test_two_points_lifted_by_hand_give_the_kernels_number(reader):
    reader.open(f"{WORKED}&task=lift")
    right = {"φ₁(x)": 1, "φ₂(x)": "2√2", "φ₃(x)": 4, "φ₁(x′)": 9, "φ₂(x′)": "12*sqrt(2)", "φ₃(x′)": 16}
    right |= {"φ(x)·φ(x′)": 121, "k(x, x′)": 121}
    for name, value, hint in [
        ("φ₂(x)", 2, "no_factor"),
        ("φ₂(x)", 4, "no_root"),
        ("φ₂(x)", 2.83, "digits"),
        ("φ₁(x′)", 6, "power_times"),
        ("φ₁(x′)", 3, "no_power"),
        ("φ₃(x)", 16, "other_point"),
        ("φ(x)·φ(x′)", 11, "not_lifted"),
        ("φ(x)·φ(x′)", 97, "root_twice"),
        ("k(x, x′)", 11, "unfinished_poly"),
    ]:
        assert check(reader, right | {name: value}) == hint
    rounded = {"φ₂(x)": 2.8284, "φ₂(x′)": 16.9706, "φ(x)·φ(x′)": round(73 + 2.8284 * 16.9706, 4)}
    assert check(reader, right | rounded) == "Correct."
    assert reader.numbers("practice-working") == {"product": [121], "k": [121]}


@pytest.mark.slow
def test_the_lift_that_is_shown_multiplies_out_to_any_polynomial_kernel(reader):
    reader.open()
    for gamma, coef0, degree in [(1, 1, 2), (0.5, 2, 3), (2, 0, 5), (3, 1, 1)]:
        settings = f"gamma={gamma}&coef0_poly={coef0}&degree={degree}"
        reader.go(f"view=practice&task=lift&step=2&data=blank&{settings}&points=0,0,1;1.5,-2,1;3,1,-1;end")
        reader.tab.click("#reveal")
        cells = reader.tab.locator("#practice-working td:not(:first-child)").all_inner_texts()
        lifts = np.array([float(cell.replace("−", "-")) for cell in cells]).reshape(-1, 2)
        assert lifts.prod(axis=1).sum() == pytest.approx((gamma * 2.5 + coef0) ** degree, rel=1e-3)
    reader.go(f"{WORKED}&task=lift&degree=4&coef0_poly=1")
    assert "15 coordinates" in reader.text("#practice")


@pytest.mark.parametrize("kernel", ["rbf", pytest.param("poly", marks=pytest.mark.slow)])
def test_scoring_from_alpha_follows_the_textbook_kernel_perceptron(reader, kernel):
    K = np.zeros((3, 3))
    K[np.triu_indices(3)] = WORKED_MATRICES[kernel]
    K, y = np.maximum(K, K.T), np.array([1, -1, 1])
    alphas, bias, decisions = np.zeros(3, dtype=int), 0, set()
    reader.open(f"{WORKED}&task=score&kernel={kernel}")
    for row in [0, 1, 2] * 2:
        score = K[row] @ (alphas * y) + bias
        decision = "missed" if y[row] * score <= 0 else "right"
        if decision == "missed":
            alphas[row] += 1
            bias += y[row]
        answers = {"z": round(score, 4), "choice": decision, f"α{'₁₂₃'[row]}": alphas[row], "b": bias}
        assert check(reader, answers) == "Correct."
        decisions.add(decision)
        reader.press("Enter")
    assert len(decisions) == 2


@pytest.mark.slow
def test_each_slip_in_a_score_has_its_hint(reader):
    reader.open(f"{WORKED}&task=score&kernel=linear")
    assert "a tie is a mistake" in check(reader, {"z": 0, "choice": "right"})
    # Row 2 is scored with α = (1, 0, 0), and then with α = (1, 1, 1). Its row of the matrix is 11, 25, 39.
    reader.go(f"{WORKED}&task=score&kernel=linear&step=1")
    assert check(reader, {"z": 11 - 25 + 39 + 1}) == "every_row"
    reader.go(f"{WORKED}&task=score&kernel=linear&step=4")
    for score, hint in [(25, "no_bias"), (76, "no_labels"), (-74, "own_label"), (-26, "times_label")]:
        assert check(reader, {"z": score}) == hint
    assert "say whether there is an update" in check(reader, {"z": 26})
    assert "Compare the sign" in check(reader, {"choice": "right"})
    assert check(reader, {"choice": "missed", "α₂": 0, "b": 2}) == "alpha_sign,bias_sign"
    assert check(reader, {"α₂": 1, "b": 1}) == "alpha,bias"
    reader.go(f"{WORKED}&task=score&kernel=linear&step=5")
    assert check(reader, {"z": 17 - 39 + 61}) == "no_alphas"


@pytest.mark.slow
def test_a_sign_that_the_printed_matrix_hides_is_not_held_against_the_student(reader):
    # tanh(8) and tanh(10) are both printed as 1, but the third row's score is below 0.
    reader.open(
        "view=practice&task=score&step=2&kernel=sigmoid&gamma=1&data=three&points=4,0,1;5,0,-1;2,0,-1;end"
    )
    assert check(reader, {"z": 0, "choice": "missed", "α₃": 1, "b": -1}) == "Correct."
    assert "too rounded" in reader.text("#practice-working")


@pytest.mark.slow
def test_a_kernel_exercise_on_many_points_takes_four_and_offers_the_worked_example(reader):
    reader.open("view=practice&task=score&data=moons")
    assert re.search(r"only rows (\d+, ){3}\d+ of the 150 points", reader.text("#notices"))
    reader.tab.click("#use-worked")
    assert reader.address()["data"] == "three"


@pytest.mark.slow
@pytest.mark.parametrize(("count", "posed"), [(5, 5), (7, 4)])
def test_choosing_a_kernel_exercise_leaves_the_drawing_alone(reader, count, posed):
    reader.open("view=draw&data=three")
    reader.tab.focus("#draw-plane")
    for extra in range(count - 3):
        reader.press("-", *["ArrowDown"] * (extra + 1))
    drawn = reader.points()
    reader.tab.click("#tabs [value=practice]")
    reader.tab.click("#tasks [value=matrix]")
    assert (len(drawn), reader.points(), reader.text("#message")) == (count, drawn, "")
    assert reader.tab.locator("#question tbody tr").count() == posed
    assert ("takes only rows" in reader.text("main")) == (posed < count)


@pytest.mark.parametrize(
    "points",
    [
        "-4.5,3,1;2,0.5,-1;5,-5,1",
        pytest.param("23,18250.75,-1;47,61000,1;35,52999.5,1;61,23100,-1", marks=pytest.mark.slow),
        pytest.param("1000.001,7e-9,1;1000.004,7e-9,-1", marks=pytest.mark.slow),
        pytest.param("-1e25,0.123456,1;3e24,-0.98765,-1;0,0,1", marks=pytest.mark.slow),
    ],
)
def test_any_points_give_sums_for_a_hand(reader, points):
    drawing = f"view=practice&data=blank&points={points};end"
    reader.open(f"{drawing}&task=lift")
    assert "γ = 1, c₀ = 1, d = 2" in reader.text("#question")
    assert ("rounded values" in reader.text("main")) != points.startswith("-4.5")
    for kernel in ("sigmoid", "rbf", "laplacian", "chi2"):
        reader.go(f"{drawing}&task=matrix&kernel={kernel}")
        values = np.array(numbers_in(re.sub(r"Row \d+", "", reader.text("#question .listed"))))
        assert (values * 2 % 1 == 0).all()
        assert np.abs(values).max() < 10
        assert re.search(r"γ = (0\.0*)?[125]0*[.,] ", reader.text("#question"))
        reader.tab.click("#reveal")
        matrix = np.abs(reader.numbers("practice-working")["k"])
        assert matrix.max() < 0.99 if kernel == "sigmoid" else 0.006 < matrix.min() < 0.2


def test_an_answer_may_be_a_formula_and_is_never_run(reader):
    def hint(text):
        return check(reader, {"k₁₂": text})

    reader.open(f"{WORKED}&task=matrix&kernel=rbf&gamma=0.25")
    check(reader, dict(zip(CELLS, [1, "", "exp(-8)", 1, "e^-2", "3/3"], strict=True)) | {"k₁₁": 2})
    wrong = "[...document.querySelectorAll('[aria-invalid]')].map(box => box.name)"
    for text in [
        "exp(-2)",
        "EXP(−0,25·8)",
        "e^(-2)",
        "e⁻²",
        "1/e**2",
        "exp(-((1-3)²+(2-4)^2)/4)",
        "exp(-2^2/2)",
        "2exp(-2)/√4",
        "exp(-4/2√1)",
        "(1-tanh(1))/(1+tanh 1)",
        "1.3534e-1",
    ]:
        hint(text)
        assert reader.tab.evaluate(wrong) == ["k₁₁"], text
    for text in [
        "Math.exp(-2)",
        "alert(1)",
        "constructor(1)",
        "exp(-2",
        "1 2",
        "1e",
        "x^0",
        "1/0",
        "(" * 9999,
    ]:
        hint(text)
        assert "k₁₂: Write a number" in reader.text("#practice-feedback"), text


@pytest.mark.slow
@pytest.mark.parametrize("lang", ["en", "es"])
def test_on_a_phone_the_verdict_and_a_refusal_are_in_sight(reader, lang):
    reader.tab.set_viewport_size({"width": 375, "height": 600})
    reader.open(f"{WORKED}&task=score&lang={lang}")
    for answers in [{"z": 5}, {"z": 0, "choice": "missed", "α₁": 1, "b": 1}]:
        check(reader, answers)
        assert reader.out_of_sight("#practice-feedback") == []
    assert reader.tab.is_visible("#next-question")
    reader.open(f"{WORKED}&task=lift&coef0_poly=1&lang={lang}")
    reader.tab.click("#toggle-settings")
    reader.type("[data-number=degree]", "5")
    assert "21" in reader.text("#practice-working .note")
    assert reader.out_of_sight("#practice-working .note") == []
