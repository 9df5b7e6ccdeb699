PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# The test processes fill the cores, which BLAS's idle threads would spin on.
PYTEST = OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 8 --dist loadfile $(ARGS)

.PHONY: demo test test-slow lint docs bench wheel-check oldest-check

demo: .venv/.core
	$(BIN)/kerceptron demo

test: .venv/.test
	$(PYTEST) -m "not slow"

test-slow: .venv/.test
	$(PYTEST) -m slow

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --keep-going docs build/docs

# make bench DATA=folder PARTS="engine max_margin"
bench: .venv/.bench
	$(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)") $(PARTS)

wheel-check:
	PYTHON=$(PYTHON) bash .ci/check-installs

# Two pages need River, MLflow and SHAP, which have floors of their own. Each Numba needs its own cache.
oldest-check: BIN := .venv-oldest/bin
oldest-check:
	$(PYTHON) -m venv .venv-oldest
	$(BIN)/python -m pip install --quiet --constraint .ci/oldest.txt --editable ".[plot,skl2onnx,dask]" \
		pytest pytest-xdist pandas polars duckdb openpyxl playwright marionette-driver
	NUMBA_CACHE_DIR="$(CURDIR)/.venv-oldest/numba" $(PYTEST) -k "not streams.md and not other-tools.md"

.venv/.core: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/.test .venv/.lint .venv/.docs .venv/.bench .venv/.cuda: .venv/.%: .venv/.core
	$(INSTALL) --editable ".[$*]"
	touch $@
