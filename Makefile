PYTHON ?= python3
BIN := .venv/bin
JOBS ?= 2
KILLS ?= 1000
# In the order of collection, the long group of Kafka tests starts early.
PYTEST := $(BIN)/pytest -n $(JOBS) --dist loadgroup --no-loadscope-reorder

.PHONY: demo test test-quick test-bounds lint docs bench kafka kafka-demo prometheus-demo soak

demo: .venv/.product
	@mkdir -p build
	$(BIN)/streamsim watch examples/data/ecg.csv --template examples/data/pvc.csv \
		--min-correlation 0.95 --report build/demo.html

test: .venv/.test
	$(PYTEST)

test-quick: .venv/.test
	$(PYTEST) -m "not slow" --hypothesis-profile quick

# Cached kernels ignore the setting, so this compiles afresh.
test-bounds: .venv/.test
	cache=$$(mktemp -d) && trap 'rm -rf "$$cache"' EXIT && \
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$$cache $(PYTEST) \
		tests/online tests/monitor tests/search tests/stored/test_snapshots.py

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Any warning fails it, as a broken link or anchor does. A cached page would hide its warnings.
docs: .venv/.docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/site
	@echo "Open build/site/docs/index.html"

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ONLY)

kafka:
	$(PYTHON) -m tools.broker $(PORT)

kafka-demo: .venv/.product
	$(BIN)/python -m examples.kafka_demo

prometheus-demo: .venv/.product
	$(BIN)/python -m examples.prometheus_demo

soak: .venv/.test
	STREAMSIM_KILLS=$(KILLS) $(BIN)/pytest --timeout 0 tests/connectors/kafka/test_random_kills.py -s

.venv/.product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.test .venv/.docs .venv/.bench: .venv/.%: .venv/.product
	FORCE_NO_CUDA=1 $(BIN)/pip install --quiet --editable ".[plot]" --group $*
	touch $@
