# `make demo` and `make test` each do all of their own set-up.

PYTHON ?= python3
BIN := .venv/bin

RUN_PACKAGES := git bubblewrap slirp4netns
TEST_PACKAGES := $(RUN_PACKAGES) podman crun runc redis-server chromium gcc libc6-dev \
	python3-dev make patch diffutils dpkg-dev xz-utils openssl util-linux python3 nodejs npm \
	cmake perl ruby php-cli rpm

.PHONY: demo test test-packages test-setup test-conda lint install lock bench

demo: install
	@scripts/system-packages $(RUN_PACKAGES)
	$(BIN)/patchwarden demo

test: test-setup
	$(BIN)/pytest -n 2 --dist loadfile -q $(PYTEST_OPTIONS)
	PATCHWARDEN_NATIVE=0 $(BIN)/pytest -n 2 -q tests/compare

test-packages:
	@scripts/system-packages $(TEST_PACKAGES)

test-setup: .venv/dev.installed test-packages
	@PATCHWARDEN_NATIVE=1 $(MAKE) -s install

test-conda: test-packages
	scripts/test-conda 3.12 3.13 3.14

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# docs/benchmarks.md explains the variables; a benchmark that lacks one is left out.
bench: install
	$(if $(CORPUS),$(BIN)/python benchmarks/accuracy.py $(CORPUS) $(if $(PEER),-- $(PEER)))
	$(if $(and $(CORPUS),$(PEER)),$(BIN)/python benchmarks/batch.py $(CORPUS) -- $(PEER))
	$(if $(and $(CORPUS),$(PEER),$(LAYER),$(CLONES)),$(BIN)/python benchmarks/audit.py $(LAYER) \
		--clones $(CLONES) --peer '$(PEER) $(CORPUS)/jobs.jsonl')
	$(if $(BRANCHES),$(BIN)/python benchmarks/accuracy.py $(BRANCHES) $(if $(PEER),-- $(PEER)))
	$(if $(and $(BRANCHES),$(PEER)),$(BIN)/python benchmarks/batch.py --by-language $(BRANCHES) -- $(PEER))
	$(if $(and $(BRANCHES),$(PROJECTS),$(CLONES)),$(BIN)/python benchmarks/branch.py origins \
		$(BRANCHES)/labels.jsonl $(PROJECTS) --clones $(CLONES))
	$(if $(STABLE),$(BIN)/python benchmarks/branch.py scale $(STABLE))
	for name in backport large hidden humaneval sandbox supervise differential evidence report; do \
		$(BIN)/python benchmarks/$$name.py || exit; done

# Where Python may not write its own byte code, every command would start three times slower.
install: .venv/run.installed
	@$(BIN)/python hatch_build.py
	@$(BIN)/python -m compileall -q src

.venv/run.installed: requirements/run.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Patchwarden needs Python 3.11 or newer: make PYTHON=python3.11")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/system-packages python3-venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --require-hashes -r requirements/run.txt
	PATCHWARDEN_NATIVE=0 $(BIN)/pip install -q --no-deps --no-build-isolation -e .
	@touch $@

.venv/dev.installed: requirements/dev.txt .venv/run.installed
	$(BIN)/pip install -q --require-hashes -r requirements/dev.txt
	@touch $@

# Needs uv.
LOCK := uv pip compile -q --universal --python-version 3.11 --generate-hashes --no-header --no-annotate
lock:
	$(LOCK) pyproject.toml requirements/build.in --all-extras -o requirements/dev.txt
	$(LOCK) pyproject.toml requirements/build.in -c requirements/dev.txt -o requirements/run.txt
