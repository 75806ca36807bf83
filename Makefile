# Every target sets up .venv first. Examples:
#   make submission
#   make submission CONTEST=bikes DATA=data/bikes
#   make auto CONTEST=titanic.zip ARGS="--time 60"
#   make cv MODEL="query-nb rerank" ARGS="--folds 10"
PYTHON ?= python3
CONTEST ?= xbox

BIN := .venv/bin
# The pinned versions have no wheels for a Python that is newer than they are.
PINS = $(shell $(PYTHON) -c 'import sys; print("-c constraints.txt" * (sys.version_info < (3, 16)))')
PIP = $(BIN)/python -m pip install --quiet --disable-pip-version-check $(PINS)
ON_DATA = "$(CONTEST)" $(if $(DATA),--data "$(patsubst ~/%,$(HOME)/%,$(DATA))")
MODELS = $(addprefix --model ,$(MODEL))
TO = $(if $(OUT),--out "$(OUT)")

.PHONY: submission auto cv leaderboard blend report test lint bench

submission: .venv/.kit
	@$(BIN)/podium submission $(ON_DATA) $(MODELS) $(TO) $(ARGS)

auto: .venv/.kit
	@$(BIN)/podium auto $(ON_DATA) $(MODELS) $(TO) $(ARGS)

cv: .venv/.kit
	@$(BIN)/podium cv $(ON_DATA) $(MODELS) $(ARGS)

leaderboard: .venv/.kit
	@$(BIN)/podium leaderboard "$(CONTEST)" $(ARGS)

blend report: .venv/.kit
	@$(BIN)/podium $@ $(ON_DATA) $(TO) $(ARGS)

# Tests start many interpreters. Under PYTHONDONTWRITEBYTECODE, each would compile the source anew.
test: .venv/.dev
	@$(BIN)/python -m compileall -q competition features models
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.kit
	@$(BIN)/python -m benchmarks.speed $(if $(DATA),--data "$(DATA)") $(ARGS)

.venv/.kit: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "podium needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	@echo "Setting up .venv; this takes a minute, once." >&2
	@$(PYTHON) -m venv .venv
	@$(PIP) -e .
	@touch $@

.venv/.dev: .venv/.kit
	@$(PIP) -e ".[dev]"
	@touch $@
