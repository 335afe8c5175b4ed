PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test ui

setup: .venv/installed .env

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[benchmarks,dev]'
	touch $@

# A plain `dagster dev` reads .env, and so sees the same runs as the command.
.env: | .venv/installed
	$(BIN)/python -c 'from conrpg_assets.home import dagster_home; \
	print("DAGSTER_HOME=\"$${DAGSTER_HOME:-%s}\"" % dagster_home())' > $@

demo: setup
	$(BIN)/conrpg run --profile demo

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q --numprocesses 2 --dist worksteal

ui: setup
	$(BIN)/conrpg ui
