PYTHON ?= python3
HOST ?= 127.0.0.1
PORT ?= 8000
BIN := .venv/bin
UV := $(BIN)/uv
PARALLEL ?= --numprocesses 2 --dist loadfile
PYTEST := $(BIN)/pytest $(PARALLEL)
LOWEST := .venv-lowest

.PHONY: install demo test test-all test-servers test-lowest lint lock messages

install: .venv/installed

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: requirements.lock pyproject.toml | $(BIN)/uv
	$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --requirements requirements.lock
	$(UV) pip install --quiet --python $(BIN)/python --no-deps --editable .
	touch $@

demo: install
	$(BIN)/cmb serve --demo --host $(HOST) --port $(PORT)

test: install
	$(PYTEST) -m "not (browser or postgres or cluster or slow or thorough)"

test-all: test test-servers test-lowest

# What needs a browser or a Cluster, or is slow; then the suite on PostgreSQL, and most of it on Redis Cluster.
test-servers: install
	$(PYTEST) -m "browser or cluster or slow"
	$(PYTEST) --postgres --ignore tests/crdt -m "not (browser or cluster or slow)"
	$(PYTEST) --cluster --ignore tests/crdt --ignore tests/cmb/batch \
		--ignore tests/api/test_hidden.py --ignore tests/api/test_hostile_bodies.py

# The suite on SQLite, with each dependency at the lowest version that pyproject.toml allows. The rest stay as locked.
test-lowest: | $(BIN)/uv
	$(UV) venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(UV) pip compile --quiet --python $(LOWEST)/bin/python --resolution lowest-direct --only-binary :all: --no-deps \
		--no-strip-extras --all-extras pyproject.toml > $(LOWEST)/lowest.txt
	cp requirements.lock $(LOWEST)/all.txt
	$(UV) pip compile --quiet --python $(LOWEST)/bin/python --group test $(LOWEST)/lowest.txt --output-file $(LOWEST)/all.txt
	$(UV) pip install --quiet --compile-bytecode --python $(LOWEST)/bin/python --requirements $(LOWEST)/all.txt --editable .
	$(LOWEST)/bin/pytest $(PARALLEL)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Lists the marked strings in cmb/locale and compiles the translations. It needs gettext.
messages: install
	$(BIN)/python -m tests.catalogues

lock: | $(BIN)/uv
	$(UV) pip compile --quiet --universal --python-version 3.14 --generate-hashes --no-annotate \
		--custom-compile-command "make lock" --all-extras --group dev pyproject.toml --output-file requirements.lock
	echo openapi-python-client | $(UV) pip compile --quiet --universal --python-version 3.14 --no-annotate \
		--custom-compile-command "make lock" - --output-file tests/clients/requirements.lock
