PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# Without bytecode, every process spends 20 seconds compiling its libraries.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test ui

setup: .venv/installed .env

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/installed: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --no-compile --editable '.[benchmarks,dev,ray]'
	@# Compiles only what a run imports, in a fraction of the time that pip would take.
	$(BIN)/python -c 'import conrpg_assets.definitions, conrpg_assets.orchestration.champion, \
	conrpg_assets.stages.evaluation, great_expectations, mlflow.pyfunc'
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
