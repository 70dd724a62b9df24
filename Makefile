# Each target is one call of `testbed`, and each variable is one of its flags in capitals.
PYTHON ?= python3
BIN := .venv/bin

FLAGS := PROFILE DEPTHS GAMES DATA BOOK POSITIONS SEEDS JOBS RUNTIME CLUSTER METHOD DEVICE DEFINE REMOVE OUT
unexport CONCEPT RETRAIN FASTCHESS NNUE_PYTORCH LOADER ONLY ENGINE ARCH $(FLAGS)

# The install compiles nothing ahead, so with this set every command would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

# Users' text reaches the command as it was typed: neither make nor the shell expands it.
quoted = '$(subst ','\'',$(value $1))'
flag = $(if $(value $1),--$(shell echo $1 | tr A-Z_ a-z-)=$(call quoted,$1))
flags = $(strip $(foreach name,$1,$(if $(value $(name)),$(name))))
given = $(foreach name,$(call flags,$1),$(call flag,$(name)))
retrain = $(if $(filter 1 y yes Yes YES true True TRUE on ON,$(value RETRAIN)),--retrain)
concepts = $(if $(value CONCEPT),-- $(call quoted,CONCEPT))

.PHONY: help setup gauntlet study autoencoder test test-all lint bench images test-images

help: ## Show this list
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{printf "  make %-12s %s\n", $$1, $$2}'
	@echo
	@echo "Variables: CONCEPT $(FLAGS) RETRAIN"
	@echo "Example:   make gauntlet CONCEPT=bishop_pair DEPTHS=14,15,16 GAMES=100"

setup: .venv/installed ## Install everything into .venv (the other targets do so when needed)

.venv/installed: pyproject.toml setup.py constraints.txt $(wildcard testbed/native/*.[ch])
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed; name it with PYTHON=")'
	@echo "Installing into .venv; this takes a few minutes the first time" >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --no-compile --disable-pip-version-check --constraint constraints.txt --editable '.[cluster,dev]' \
		>.venv/install.log 2>&1 || { tail -n 30 .venv/install.log >&2; exit 1; }
	@touch $@

gauntlet: setup ## Train, play, probe and report on CONCEPT
	@$(BIN)/testbed gauntlet $(call given,$(FLAGS)) $(retrain) $(concepts)

study: setup ## The same for the paper's six concepts, with controls and the link between probes and Elo
	@$(BIN)/testbed study $(call given,$(FLAGS)) $(retrain) $(concepts)

autoencoder: setup ## Run the paper's autoencoder experiment
	@$(BIN)/testbed autoencoder $(call given,PROFILE POSITIONS JOBS OUT)

test: setup ## Run the tests
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadgroup

test-all: ## Run the slow tests too
	TESTBED_TEST_SLOW=1 $(MAKE) test

lint: setup ## Run ruff and mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: setup ## Measure speed; FASTCHESS, NNUE_PYTORCH and LOADER name the peers, ONLY picks benchmarks
	@$(BIN)/python -m benchmarks $(call given,FASTCHESS NNUE_PYTORCH LOADER DATA POSITIONS ONLY)

images: setup ## Build the engine and trainer images; ENGINE=source builds Stockfish from its tag, for ARCH
	@$(BIN)/testbed images $(call given,ENGINE ARCH)

test-images: setup ## Run the images' scripts in clean Debian roots, without Docker (needs root and debootstrap)
	TESTBED_TEST_CHROOT=1 $(BIN)/pytest tests/runtime/test_chroot.py
