PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
DATA ?= ../shared/data
PEER ?= .venv/peer

.PHONY: install install-gpu demo test lint bench gpu-check pins

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,s3,cluster]'
	touch $@

# Both FAISS builds install the same module, so one has to replace the other.
install-gpu: $(INSTALLED)
	$(BIN)/pip uninstall --yes faiss-cpu
	$(BIN)/pip install --requirement requirements-gpu.txt

demo: $(INSTALLED)
	$(BIN)/sketchsearch demo

test: $(INSTALLED)
	scripts/ensure_chromium.sh
	scripts/ensure_seaweedfs.sh
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# DATA is the research data's folder. BENCH_OPTIONS="--largest 10000000" goes on to that size.
bench: $(INSTALLED)
	scripts/ensure_chromium.sh
	scripts/ensure_peer.sh $(PEER)
	$(BIN)/python -m bench.speed $(DATA) --peer $(PEER)/bin/python $(BENCH_OPTIONS)

gpu-check: install-gpu
	$(BIN)/python -m bench.gpu

# torch pins its own CUDA libraries, which differ by platform.
pins: $(INSTALLED)
	$(BIN)/pip freeze --exclude-editable | grep -Ev '^(torch|triton|nvidia-|cuda-)' > constraints.txt
