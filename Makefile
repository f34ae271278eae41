# Every target sets up what it needs in .venv. PYTHON=... chooses the interpreter for a new one.
# 3.14 comes first because lz4 has no wheel for 3.15 yet, and needs a C compiler there.
PYTHON ?= python3.14 python3 python3.15 python
PORT := 9092
# Many tests wait for a broker, so this may exceed the number of cores.
JOBS := 4

BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check

.PHONY: help demo compile test quick lint broker bench reproduce faults docs constraints

help:
	@echo "make demo         run the demo on an embedded broker"
	@echo "make test         run the tests, on real Kafka if Java 17 and Maven are there (ARGS=... for pytest)"
	@echo "make quick        run the tests that are not marked slow"
	@echo "make lint         check style and types"
	@echo "make broker       run a local Kafka; needs Java 17 and Maven (PORT=$(PORT))"
	@echo "make bench        time it against its peers (ARGS=... names some jobs)"
	@echo "make reproduce    redo the experiments of both papers (DATA=folder; ARGS=... names some parts)"
	@echo "make faults       inject 100 faults into workers and the broker, and check every report"
	@echo "make docs         write the pages that come from the code"
	@echo "make constraints  pin the newest versions that pyproject.toml allows"

demo: .venv/.installed
	@$(BIN)/patternstream demo $(ARGS)

# Without this, each process that the tests start might compile the modules and the kernels again.
compile: .venv/.installed-dev
	$(BIN)/python -m compileall -q agents pipeline patternstream
	$(BIN)/python deploy/compile_kernels.py

# numpy's linear algebra would start threads in each process, which spin for a tenth of a second.
test: compile
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses $(JOBS) --dist loadfile --no-loadscope-reorder $(ARGS)

quick:
	@$(MAKE) --no-print-directory test JOBS=auto ARGS="-m 'not slow' $(ARGS)"

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

broker: | $(BIN)/pip
	@exec $(BIN)/python -m deploy.kafka.node --port $(PORT)

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks.run $(ARGS)

reproduce: .venv/.installed-dev
	$(BIN)/python -m benchmarks.reproduce "$(DATA)" $(ARGS)

faults: .venv/.installed-dev
	$(BIN)/python -m tests.faults.harness $(ARGS)

docs: .venv/.installed-dev
	$(BIN)/python -m docs.write_reference
	$(BIN)/python -m deploy.grafana.write_dashboard

# Resolved in a fresh environment, so that nothing installed by hand gets pinned.
constraints: | $(BIN)/pip
	$(BIN)/python -m venv --clear .cache/pins
	.cache/pins/bin/python $(INSTALL) --editable '.[dev]'
	.cache/pins/bin/python -m pip list --disable-pip-version-check --format freeze \
	    --exclude-editable --exclude pip --exclude setuptools > .cache/pins/constraints.txt
	mv .cache/pins/constraints.txt constraints.txt
	rm -rf .cache/pins

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing patternstream into .venv"
	@$(BIN)/python $(INSTALL) --constraint constraints.txt --editable '.[plot]'
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing patternstream and its development tools into .venv"
	@$(BIN)/python $(INSTALL) --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/.installed

# pip arrives last, so a half-made environment is made again.
$(BIN)/pip:
	@problem="patternstream needs Python 3.14 or newer (tried $(PYTHON)). Install it, or pass PYTHON=/path/to/python."; \
	for python in $(PYTHON); do \
	    "$$python" -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null || continue; \
	    "$$python" -c 'import ensurepip, venv' 2>/dev/null && exec "$$python" -m venv .venv; \
	    problem="$$python lacks venv or ensurepip. On Debian and Ubuntu: apt-get install python3-venv"; \
	done; \
	echo "$$problem" >&2; exit 1
