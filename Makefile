PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-quick test-lowest

demo: .venv/ready
	$(BIN)/graphken demo -o out/demo

test: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q

test-quick: .venv/ready
	$(BIN)/pytest -q -m "not slow"

# The same tests, with the lowest version that pyproject.toml allows of every package.
test-lowest:
	$(PYTHON) -m venv --clear .venv-lowest
	grep -oE '[a-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > .venv-lowest/pins.txt
	.venv-lowest/bin/pip install -q -c .venv-lowest/pins.txt -e ".[dev]"
	.venv-lowest/bin/pytest -q

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e ".[dev]"
	touch $@
