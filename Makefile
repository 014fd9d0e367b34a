# Many container images set this, and the tests start Python hundreds of times.
unexport PYTHONDONTWRITEBYTECODE

PYTHON ?= python3
BIN := .venv/bin
PIP := $(if $(shell command -v uv),uv pip install --python $(BIN)/python,$(BIN)/python -m pip install) --quiet
ACTIONLINT_VERSION := 1.7.12
ACTIONLINT := $(or $(shell command -v actionlint),.venv/actionlint-$(ACTIONLINT_VERSION)/bin/actionlint)

.PHONY: demo test test-fast lint setup test-end-to-end test-install test-registry test-embeddings test-ray test-integrations test-label-studio test-local-model docs

demo: setup
	$(BIN)/appjudge demo

test: setup
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

# The tests that need no browser and take little time. tests/tiers.py chooses them.
test-fast: .venv/ready
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal --fast

lint: .venv/ready $(ACTIONLINT)
	$(BIN)/ruff check . .ci
	$(BIN)/ruff format --check . .ci
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(ACTIONLINT) .github/workflows/*.yml examples/*.yml

test-end-to-end: setup
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal -m end_to_end

test-install: setup
	$(BIN)/pytest -q -n 2 -m install

test-registry: setup
	$(BIN)/pytest -q -n 2 --dist loadfile -m registry

test-embeddings: setup
	$(PIP) --editable '.[embeddings]'
	$(BIN)/pytest -q -m embeddings

# With no network but loopback, so that whatever Ray does, it reaches nothing.
test-ray: setup
	$(PIP) --editable '.[ray]'
	bwrap --dev-bind / / --unshare-net --die-with-parent $(BIN)/pytest -q -m ray

# Inspect needs older versions of some of our dependencies, so it gets an environment that lies over the main one.
# As for Ray, there is no network but loopback.
test-integrations: setup
	$(BIN)/python -m venv .venv/integrations
	realpath .venv/lib/python*/site-packages > "$$(echo .venv/integrations/lib/python*/site-packages)/main.pth"
	.venv/integrations/bin/python -m pip install --quiet --editable '.[mcp,inspect]'
	bwrap --dev-bind / / --unshare-net --die-with-parent .venv/integrations/bin/python -m pytest -q -n 2 -m integrations tests/integrations

test-label-studio: setup
	$(BIN)/pytest -q -m label_studio

test-local-model: setup
	.ci/with-local-model $(BIN)/pytest -q -rP -m local_model

# Regenerates what is written from the code. tests/test_docs.py fails while either is out of date.
docs: .venv/ready
	$(BIN)/python docs/write_api.py
	$(BIN)/python docs/draw_graph.py

# A browser can go missing while the environment stays, so it is looked for every time.
setup: .venv/ready
	@$(BIN)/appjudge doctor --install

# actionlint is a Go program, and its makers publish no wheel.
.venv/actionlint-%/bin/actionlint: | .venv/ready
	if command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes --prefix $(CURDIR)/.venv/actionlint-$* --channel conda-forge actionlint=$*; \
	elif command -v go >/dev/null; then \
		GOBIN=$(CURDIR)/$(@D) go install github.com/rhysd/actionlint/cmd/actionlint@v$*; \
	else \
		echo "make lint needs actionlint. Put it on PATH, or install micromamba or Go, which can fetch it." >&2; exit 1; \
	fi

.venv/ready: pyproject.toml
	if command -v uv >/dev/null; then \
		uv venv --quiet --allow-existing --python '>=3.11' .venv; \
	else \
		$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("appjudge needs Python 3.11 or later: make PYTHON=python3.12")' && \
		$(PYTHON) -m venv .venv; \
	fi
	$(PIP) --editable '.[dev]'
	touch $@
