PYTHON ?= python3
VENV ?= .venv
PORT ?= 8000
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --quiet
IN_TWO := --numprocesses 2 --dist loadfile --no-loadscope-reorder
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock

# Without cached bytecode, each of the many processes that the tests start spends seconds compiling.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo run quick test test-embedded test-scaled lint lock messages reference bench chaos screenshots small-model eval tokens

demo: $(VENV)/runtime
	@exec $(BIN)/deputy demo --port $(PORT)

run: $(VENV)/runtime
	@exec $(BIN)/deputy serve --port $(PORT)

# The tests that need no server, browser, Docker or queue. tests/fixtures/ordering.py says how they are chosen.
quick: $(VENV)/development
	$(PYTEST) $(IN_TWO) -m "not slow and not queued"

# Everything on SQLite and, meanwhile, the races and the socket tests on PostgreSQL and Redis. While one process waits
# for a lease or a container, the others have the cores. ONLY="not docker" chooses tests by their marks.
test: $(VENV)/development
	@$(MAKE) --no-print-directory --jobs 2 --keep-going --output-sync test-embedded test-scaled

test-embedded: $(VENV)/development
	$(PYTEST) $(IN_TWO) -m "$(ONLY)"

test-scaled: $(VENV)/development
	TEST_BACKEND=scaled $(PYTEST) -m "scaled$(if $(ONLY), and ($(ONLY)))"

# Kills every process at random under load, and counts what happened; see docs/reference/faults.md.
chaos: $(VENV)/development
	$(BIN)/python -m tests.chaos

lint: $(VENV)/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	DEPUTY_DATA_DIR=$(VENV)/data $(BIN)/mypy
	$(BIN)/lint-imports

# Updates the translations from the source, and lists what they lack. FILL=file.json adds translations.
messages: $(VENV)/runtime
	@DEPUTY_DATA_DIR=$(VENV)/data $(BIN)/deputy messages $(if $(FILL),--fill $(FILL))

# docs/reference/performance.md gives the method. PARTS chooses some: chats action messages schedules sockets waiting entries.
bench: $(VENV)/development $(VENV)/peer/ready
	$(BIN)/python -m tests.bench --peer $(VENV)/peer/bin/python $(PARTS)

# Fetches Ollama and a small real model into .cache/, for `make eval` and the tests that need one.
small-model: $(VENV)/development
	@$(BIN)/python -m tests.support.small_model

# Everyday jobs on that model; see docs/reference/evaluation.md. ARGS go to `deputy eval`.
eval: $(VENV)/development
	@DEPUTY_DATA_DIR=$(VENV)/data DEPUTY_ENV_FILE=/dev/null $(BIN)/python -m tests.support.small_model $(BIN)/deputy eval $(ARGS)

# Counts the tokens that Deputy sends a model. COMMIT counts another commit's.
tokens: $(VENV)/development
	@$(BIN)/python -m tests.bench.tokens $(COMMIT)

reference: $(VENV)/development
	$(BIN)/python -m tests.docs.reference

# Photographs every page into .cache/screenshots and checks it with axe-core. ARGS=--help tells how to take only some.
screenshots: $(VENV)/development
	$(BIN)/python -m tests.e2e.screenshots $(ARGS)

# Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--output-file requirements.lock requirements.txt tests/requirements.txt

$(VENV)/peer/ready: tests/bench/peer/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

$(VENV)/runtime: requirements.txt requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Deputy needs Python 3.11 or newer: make PYTHON=python3.11")'
	@echo "Installing Deputy into $(VENV); the first time takes about a minute."
	@$(PYTHON) -m venv $(VENV)
	@$(INSTALL) --editable .
	@touch $@

$(VENV)/development: $(VENV)/runtime tests/requirements.txt tests/package.json
	$(INSTALL) --no-compile --requirement tests/requirements.txt
	@if command -v npm >/dev/null; then npm install --silent --no-package-lock --ignore-scripts --prefix tests; \
	else echo "npm is missing, so the tests that need its packages will skip."; fi
	@touch $@
