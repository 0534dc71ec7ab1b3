PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install install-gpu demo test lint pins

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Both FAISS builds install the same module, so one has to replace the other.
install-gpu: $(INSTALLED)
	$(BIN)/pip uninstall --yes faiss-cpu
	$(BIN)/pip install --requirement requirements-gpu.txt

demo: $(INSTALLED)
	$(BIN)/sketchsearch demo

test: $(INSTALLED)
	scripts/ensure_chromium.sh
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# torch pins its own CUDA libraries, which differ by platform.
pins: $(INSTALLED)
	$(BIN)/pip freeze --exclude-editable | grep -Ev '^(torch|triton|nvidia-|cuda-)' > constraints.txt
