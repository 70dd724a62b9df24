# Each target is one call of `testbed`, and each variable is one of its flags in capitals.
BIN := .venv/bin

# The pinned packages have wheels for these versions of Python.
SUITS := -c 'import sys, ensurepip; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null
PYTHON ?= $(shell for each in python3 python3.14 python3.13 python3.12 python3.11 "$$(uv python find '>=3.11,<3.15' 2>/dev/null)"; \
	do "$$each" $(SUITS) && echo "$$each" && break; done)

FLAGS := PROFILE DEPTHS GAMES ADJUDICATE DATA BOOK POSITIONS SEEDS SEED JOBS RUNTIME CLUSTER METHOD NET DEVICE DEFINE REMOVE OUT
AUTOENCODER_FLAGS := PROFILE POSITIONS JOBS RUNTIME CLUSTER OUT
PLANNED_FLAGS := ONLY JOBS RUNTIME CLUSTER OUT
DIAGNOSE_FLAGS := POSITIONS GAMES DEFINE JOBS OUT
GPU_CHECK_FLAGS := PROFILE DATA DEVICE JOBS
unexport BASELINE CHALLENGER CONCEPT PLAN RETRAIN CONTROLS DRY_RUN FASTCHESS NNUE_PYTORCH LOADER DOCKER_SOCKET ONLY ENGINE ARCH BASE $(FLAGS)

# The install compiles nothing ahead, so with this set every command would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

# Users' text reaches the command as it was typed: neither make nor the shell expands it.
# A line break would end the recipe's command, so the shell takes it from the environment.
define line_break


endef
export LINE_BREAK := $(line_break)
quoted = '$(subst $(line_break),'"$$LINE_BREAK"',$(subst ','\'',$(value $1)))'
flag = $(if $(value $1),--$(shell echo $1 | tr A-Z_ a-z-)=$(call quoted,$1))
flags = $(strip $(foreach name,$1,$(if $(value $(name)),$(name))))
given = $(foreach name,$(call flags,$1),$(call flag,$(name)))
YES := 1 y Y yes Yes YES true True TRUE on On ON
NO := 0 n N no No NO false False FALSE off Off OFF
switch = $(if $(value $1),$(if $(filter $(YES),$(value $1)),$2,$(if $(filter $(NO),$(value $1)),$3,$(error $1 must be 1 or 0))))
switches = $(call switch,RETRAIN,--retrain) $(call switch,CONTROLS,--controls,--no-controls) $(call switch,DRY_RUN,--dry-run)
concepts = $(if $(value CONCEPT),-- $(call quoted,CONCEPT))

# A mistyped variable would run another experiment. Names with _, such as TESTBED_CACHE, are for the environment.
OWN := PYTHON TORCH BIN STOCKFISH CC CFLAGS PATH HOME TMPDIR
typed = $(foreach name,$(.VARIABLES),$(if $(findstring command,$(origin $(name))),$(if $(findstring _,$(name)),,$(name))))
only = $(if $(filter $1,$(MAKECMDGOALS)),$(foreach name,$(filter-out $(OWN) $2,$(typed)),$(error $(name) is not a variable of this target. It takes $2)))
ifeq ($(MAKELEVEL),0)
$(call only,gauntlet study,CONCEPT $(FLAGS) RETRAIN CONTROLS DRY_RUN)
$(call only,diagnose,BASELINE CHALLENGER $(DIAGNOSE_FLAGS))
$(call only,planned-study,PLAN $(PLANNED_FLAGS))
$(call only,autoencoder,$(AUTOENCODER_FLAGS))
$(call only,gpu-check,$(GPU_CHECK_FLAGS))
endif

.PHONY: help setup light torch gauntlet study diagnose planned-study autoencoder gpu-check test test-all lint bench images test-images test-slurm test-fresh test-arm docs notebook

help: ## Show this list
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{printf "  make %-14s %s\n", $$1, $$2}'
	@echo
	@echo "Variables: CONCEPT $(FLAGS) RETRAIN CONTROLS DRY_RUN"
	@echo "Example:   make gauntlet CONCEPT=bishop_pair DEPTHS=14,15,16 GAMES=100"

setup: .venv/installed ## Install everything into .venv (the other targets install what they need)

light: .venv/light ## Install all but torch and the developers' tools

torch: .venv/torch ## Install torch; TORCH=cpu or TORCH=cuda overrides the choice of its build

PIP = $(BIN)/pip install --quiet --no-compile --disable-pip-version-check --constraint constraints.txt
LOGGED = >.venv/install.log 2>&1 || { tail -n 30 .venv/install.log >&2; exit 1; }
REQUIREMENTS = import tomllib; project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
	print(*project["dependencies"], *project["optional-dependencies"]["cluster"], sep="\n")

.venv/light: pyproject.toml setup.py constraints.txt $(wildcard testbed/board/native/*.[ch])
	@"$(PYTHON)" $(SUITS) || { echo "Python 3.11 to 3.14 with venv is needed; install one, as with \`uv python install 3.13\`, or name it with PYTHON=" >&2; exit 1; }
	@echo "Installing into .venv; this takes a minute or two the first time" >&2
	@test -x $(BIN)/pip && $(BIN)/python $(SUITS) || "$(PYTHON)" -m venv --clear .venv
	@$(BIN)/python -c '$(REQUIREMENTS)' | grep -v '^torch' >.venv/light.txt
	@rm -f testbed/board/native/_core.*.so
	@{ $(PIP) --requirement .venv/light.txt && $(PIP) --no-deps --editable .; } $(LOGGED)
	@touch $@

# On Linux, PyPI's torch brings gigabytes of CUDA libraries. The CPU build is on PyTorch's own index, and on some mirrors.
TORCH ?= $(shell test "$$(uname)" != Linux || nvidia-smi -L >/dev/null 2>&1 && echo cuda || echo cpu)
PINNED_TORCH = $(shell sed -n 's/^torch==//p' constraints.txt)
CPU_BUILD = --no-deps torch==$(PINNED_TORCH)+cpu
PYTORCH_INDEX = --index-url https://download.pytorch.org/whl/cpu --retries 1 --timeout 15
NO_CPU_BUILD = pip cannot get the small CPU build of torch, so it takes the one on PyPI, whose CUDA libraries are gigabytes
# The log takes the other streams, so the notice goes to a third.
install_cpu_torch = $(PIP) $(CPU_BUILD) || $(PIP) $(CPU_BUILD) $(PYTORCH_INDEX) || echo "$(NO_CPU_BUILD)" >&3
install_cuda_torch = $(PIP) torch===$(PINNED_TORCH) # with two signs, the CPU build would pass for it

# A build that is there already may be the user's own choice, so it stays unless `make torch` names another.
has_torch = $(BIN)/pip show --quiet torch
ifeq ($(filter torch,$(MAKECMDGOALS)) $(origin TORCH),torch command line)
.PHONY: .venv/torch
has_torch = false
endif

.venv/torch: constraints.txt | .venv/light
	@$(if $(install_$(TORCH)_torch),,$(error TORCH must be cpu or cuda))
	@echo "Installing torch" >&2
	@{ { $(has_torch) || $(install_$(TORCH)_torch); } && $(PIP) torch; } 3>&2 $(LOGGED)
	@touch $@

.venv/installed: .venv/light .venv/torch
	@$(PIP) --editable '.[cluster,dev]' $(LOGGED)
	@touch $@

# Hints then name make's variables, and not the command's flags.
gauntlet study diagnose planned-study autoencoder gpu-check: export TESTBED_STARTED_BY := make

gauntlet: light ## Train, play, probe and report on CONCEPT
	@$(BIN)/testbed gauntlet $(call given,$(FLAGS)) $(switches) $(concepts)

study: light ## The same for the paper's six concepts, with controls and the link between probes and Elo
	@$(BIN)/testbed study $(call given,$(FLAGS)) $(switches) $(concepts)

diagnose: light ## Find how the net CHALLENGER differs from the net BASELINE
	@$(if $(and $(value BASELINE),$(value CHALLENGER)),,$(error name two nets, as in BASELINE=regular CHALLENGER=without_queen))
	@$(BIN)/testbed diagnose $(call given,$(DIAGNOSE_FLAGS)) -- $(call quoted,BASELINE) $(call quoted,CHALLENGER)

PLAN = studies/confirmation/plan.toml
planned-study: light ## Repeat the published study, or follow a PLAN of your own; ONLY picks parts
	@$(BIN)/testbed planned-study $(call given,$(PLANNED_FLAGS)) -- $(call quoted,PLAN)

autoencoder: light ## Run the paper's autoencoder experiment
	@$(BIN)/testbed autoencoder $(call given,$(AUTOENCODER_FLAGS))

gpu-check: light ## Check and time the GPU trainer, on DATA if given
	@$(BIN)/testbed gpu-check $(call given,$(GPU_CHECK_FLAGS))

notebook: light ## Open the example notebook in JupyterLab
	@$(PIP) jupyterlab $(LOGGED)
	$(BIN)/jupyter lab docs/example.ipynb

docs: setup ## Write the reference pages from the code, and build the manual as a site in build/manual
	$(BIN)/python docs/generate.py
	$(BIN)/mkdocs build --quiet

PYTEST = $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadgroup

test: setup ## Run the tests
	$(PYTEST)

test-all: setup ## Run the slow tests too
	$(PYTEST) -m ''

lint: setup ## Run ruff and mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: setup ## Measure speed; FASTCHESS, NNUE_PYTORCH and LOADER name the peers, ONLY picks benchmarks
	@$(BIN)/python -m benchmarks $(call given,FASTCHESS NNUE_PYTORCH LOADER DOCKER_SOCKET DATA POSITIONS BOOK ONLY)

images: light ## Build the container images; ENGINE=source builds Stockfish from its tag, for ARCH
	@$(BIN)/testbed images $(call given,ONLY ENGINE ARCH BASE DEVICE) $(call switch,DRY_RUN,--dry-run)

test-fresh: ## Run the tests and the default gauntlet in a fresh clone of the last commit, with PYTHON and CC
	copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && git clone --quiet . "$$copy" && cd "$$copy" && \
		$(MAKE) test && $(BIN)/pytest -m slow tests/elsewhere/test_default_run.py

test-arm: setup ## Compare games, data and training with an emulated ARM's (needs qemu-user and gcc-aarch64-linux-gnu)
	tests/elsewhere/arm.sh .cache/arm
	TESTBED_TEST_ARM="$(CURDIR)/.cache/arm" $(BIN)/pytest tests/elsewhere/test_arm.py

test-images: setup ## Run the images' scripts in clean Debian roots, without Docker (needs root and debootstrap)
	TESTBED_TEST_CHROOT=1 $(BIN)/pytest tests/runtime/test_chroot.py

test-slurm: setup ## Run the cluster tests on a private SLURM (needs munge, slurmctld, slurmd and slurm-client)
	tests/runtime/with-slurm.sh $(BIN)/pytest tests/runtime/test_real_slurm.py
