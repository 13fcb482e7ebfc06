# `make X KEY=value` is `sinew X key=value`. ARGS="ppo.lr=3e-4" passes anything else.
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
COMMANDS := train-rs train-loco adapt collect eval play export new-robot serve-robot sweep reproduce ui

# Variables typed on the command line, less those meant for the environment; each becomes one quoted word.
typed = $(foreach v,$(.VARIABLES),$(if $(findstring command line,$(origin $v)),$v))
keys = $(filter-out ARGS RAY_% MLFLOW_% CUDA_% MUJOCO_% OMP_%,$(typed))
words = $(foreach v,$(keys),'$v=$(subst ','\'',$(value $v))') $(ARGS)
unexport $(keys)

.PHONY: help setup test test-gpu lint format bench lock $(COMMANDS)

help:
	@echo "make $(COMMANDS) [KEY=value ...]"
	@echo "make setup test test-gpu lint format bench lock"

$(COMMANDS): $(READY)
	@exec $(BIN)/sinew $@ $(words)

setup: $(READY)

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile $(ARGS)

test-gpu: $(READY)
	$(BIN)/pytest -m gpu $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	MYPYPATH=$(VENV)/links $(BIN)/mypy -p sinew
	PYTHONPATH=$(VENV)/links $(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

bench: $(READY)
	@exec $(BIN)/python -m benchmarks $(words)

lock: $(BIN)/uv
	$(BIN)/uv pip compile -q --python $(BIN)/python --all-extras --no-header --no-annotate -o requirements.lock pyproject.toml

# Isaac Lab needs Python 3.12: from the PATH, pyenv or an installed uv, whichever has it.
$(BIN)/uv:
	@for python in python3.12 "$${PYENV_ROOT:-$$HOME/.pyenv}"/versions/3.12*/bin/python "$$(uv python find 3.12 2>/dev/null)"; do \
		if "$$python" -c '' 2>/dev/null; then exec "$$python" -m venv $(VENV); fi; \
	done; \
	echo "Sinew needs Python 3.12. Install it, for example with: uv python install 3.12" >&2; exit 1
	$(BIN)/pip install --quiet uv

# The links give mypy and import-linter the five folders under the name that they are imported by.
$(READY): pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.lock -e .
	mkdir -p $(VENV)/links/sinew
	for folder in conf tasks datamodules lightning_modules launchers; do ln -sfn ../../../$$folder $(VENV)/links/sinew/$$folder; done
	touch $@
