PYTHON ?= python3
BIN := .venv/bin
# The benchmarks that `make bench` runs.
ONLY := workflow job status replicates adjust audit estimate score coverage_of_intervals coverage_of_scores thresholds cross_validation designs missing_levels item_gaps margin prevalence rank coverage_of_ranks skewed_listeners training adapters predict

.PHONY: demo test test-unit test-slow gpu-check lint certify bench docs install

demo: install
	@$(BIN)/pairflow run demo

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

test-unit: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal tests/unit

test-slow: install
	$(BIN)/pytest -m slow

# Installs nothing, since a GPU node may have no network.
gpu-check:
	PYTHONPATH=src$${PYTHONPATH:+:$$PYTHONPATH} $(if $(wildcard .venv/installed),$(BIN)/python,$(PYTHON)) \
		-m pairflow.cli.gpu_check $(FLAGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

certify: install
	PYTHONPATH=tests $(BIN)/python -m golden.certify --new $(NEW)

bench: install
	@$(BIN)/pip install -qq -r envs/requirements.txt evalica==0.4.2 ppi-python==0.2.3 # rivals
	set -e; for name in $(ONLY); do $(BIN)/python benchmarks/$$name.py; done

docs: install
	$(BIN)/python docs/generate.py

install: .venv/installed

.venv/installed: envs/requirements.txt pyproject.toml
	@echo "Installing pairflow and its libraries into .venv. This takes a few minutes, once."
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install -qq -r envs/requirements.txt
	@$(BIN)/pip install -qq --no-deps --editable .
	@touch $@
