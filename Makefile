PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The suites of behaviour, with the canary, and the few of them that `make test` runs on PostgreSQL and S3 too.
BEHAVIOUR := governed access identity streams sql transformer tasks market manifest lineage usage pgwire hooks \
	notifications sso api client portal kafka tables privacy sharing advisor sources folders
CANARY := governed/test_canary.py::test_no_marker_leaves_by
SELECTION := $(CANARY)_any_way[redact] $(CANARY)_the_postgres_protocol $(CANARY)_a_derived_table[hash] \
	access identity streams/test_streams.py

.PHONY: demo test test-cluster quick lint format bench constraints

demo: $(VENV)/.product ## Start Fondaco with a sample marketplace, and open it
	@$(BIN)/fondaco demo

test: lint ## Everything that CI runs
	$(BIN)/pytest -n 2
	SHAPE=cluster $(BIN)/pytest -n 2 $(addprefix tests/,$(SELECTION))

test-cluster: $(VENV)/.dev ## The suites of behaviour on PostgreSQL and S3
	SHAPE=cluster $(BIN)/pytest -n 2 $(addprefix tests/,$(BEHAVIOUR))

quick: lint ## The same, without the slow tests
	$(BIN)/pytest -n 2 -m "not slow"

lint: $(VENV)/.dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: $(VENV)/.bench ## Fondaco beside its peers; `make bench ONLY="batches scan"` picks some
	$(BIN)/python -m bench $(ONLY)

constraints: $(VENV)/.dev ## Pin the newest versions that fit
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --upgrade \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	@touch $@
