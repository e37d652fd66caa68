# The front door. CMake does the building; each target here first installs what it lacks.

VENV := .venv
PYTHON := $(VENV)/bin/python
FRAMEWORKS := .venv-frameworks
PEERS := .venv-bench
WEB_TOOLS := .venv-web
TORCH_PYTHON ?= python3
# How far Clang's analyser follows each function. Its own default, 225000, takes nearly three times as long.
ANALYSER_NODES ?= 25000
FUZZERS ?= $(notdir $(wildcard tests/fuzz/seeds/*))
FUZZ_SECONDS ?= 600
# A marker expression of pytest's. Empty means all.
GPU_TESTS ?=
# Names from scripts/make-recordings. Empty means all.
RECORDINGS ?=
SOURCES = $(shell find probe src tests bench -name '*.cpp' -o -name '*.hpp')

.PHONY: all wheel model demo test test-frameworks test-gpu test-slow sanitize fuzz lint format bench clean
.PHONY: gpu-kit gpu-check recordings
.PHONY: test-build sanitize-build test-tools lint-tools
.NOTPARALLEL:

all:
	@scripts/install-packages build
	cmake --preset release --log-level=WARNING
	cmake --build --preset release

wheel:
	scripts/build-wheel

model: all
	build/bin/oomcast model train --output src/forecast/model/default.safetensors

demo: all
	@scripts/install-packages python
	OOMCAST_HOME=build/demo build/bin/oomcast run --limit 768MiB -- python3 examples/leaky_loop.py

test-build sanitize-build: %-build: test-tools
	cmake --preset $* --log-level=WARNING
	cmake --build --preset $*

# $(call run_tests,PRESET[,PYTEST FLAGS])
define run_tests
	ctest --test-dir build-$(1) --parallel 2 --output-on-failure --no-tests=error --progress
	$(PYTHON) -m pytest -q --numprocesses=2 --dist=worksteal --build-dir=build-$(1) $(2)
endef

test: test-build
	$(call run_tests,test)

recordings: test-build
	scripts/make-recordings $(RECORDINGS)

test-frameworks: all $(VENV)/installed $(FRAMEWORKS)/installed
	cmake --build --preset release --target network_trial
	$(PYTHON) -m pytest -q --build-dir=build tests/frameworks

test-gpu: all $(VENV)/installed
	scripts/install-simulated-gpu
	$(PYTHON) -m pytest -q --numprocesses=2 --dist=worksteal --build-dir=build -m '$(GPU_TESTS)' \
	  tests/simulated_gpu tests/gpu tests/gpu_kit

test-slow: all $(VENV)/installed $(FRAMEWORKS)/installed
	@scripts/install-packages slow
	$(PYTHON) -m pytest -q -s --build-dir=build tests/slow

# Not run again: the tests of the probe, which is never sanitized, and of deploy/. Comparing models would take minutes.
sanitize: sanitize-build
	$(call run_tests,sanitize,--ignore-glob='*/test_probe*.py' $(addprefix --ignore=tests/e2e/test_,learning.py deploy.py))

fuzz:
	@scripts/install-packages build
	@scripts/install-packages fuzz
	cmake --preset fuzz --log-level=WARNING
	cmake --build --preset fuzz
	printf '%s\n' $(FUZZERS) | xargs -P "$$(nproc)" -I NAME scripts/fuzz NAME $(FUZZ_SECONDS)

lint: lint-tools
	rm -f build-lint/src/UnifiedSource-*.cpp
	cmake --preset test -B build-lint --log-level=WARNING
	@clang-format-19 --dry-run --Werror $(SOURCES)
	@! grep -n '#include "\.\./' $(SOURCES)
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy
	$(WEB_TOOLS)/bin/biome ci --error-on-warnings
	find build-lint -name 'UnifiedSource-*.cpp' | sort -r | \
	  xargs -n 1 -P "$$(nproc)" clang-tidy-22 --quiet -p build-lint --extra-arg=-fno-caret-diagnostics \
	    $(addprefix --extra-arg=,-Xclang -analyzer-config -Xclang max-nodes=$(ANALYSER_NODES))

format: $(VENV)/installed $(WEB_TOOLS)/installed
	@scripts/install-packages lint
	@clang-format-19 -i $(SOURCES)
	$(PYTHON) -m ruff check --fix-only
	$(PYTHON) -m ruff format
	$(WEB_TOOLS)/bin/biome check --write

bench: all $(VENV)/installed $(PEERS)/installed
	$(PYTHON) bench/analyze_speed.py
	$(PYTHON) bench/big_logs.py
	$(PYTHON) bench/watcher_cost.py
	$(PYTHON) bench/alert_cost.py --apprise $(PEERS)/bin/apprise
	$(PYTHON) bench/child_cost.py
	$(PYTHON) bench/hook_cost.py --python $(TORCH_PYTHON)
	$(PYTHON) bench/doctor_speed.py --python $(TORCH_PYTHON)
	cmake --build --preset release --target recording_size week_recording malloc_loop forecast_loop agent_week
	@scripts/install-packages test
	$(PYTHON) bench/agent_cost.py
	$(PYTHON) bench/cluster_cost.py
	folder=$$(mktemp -d) && build/bin/agent_week "$$folder" && rm -r "$$folder"
	$(PEERS)/bin/python bench/inference_speed.py
	build/bin/recording_size
	$(PEERS)/bin/python bench/report_speed.py
	@scripts/install-packages bench
	$(PYTHON) bench/probe_overhead.py --python $(TORCH_PYTHON)
	$(PYTHON) bench/probe_overhead.py --python $(TORCH_PYTHON) --instructions

# The kit holds the wheel's program, which runs on any Linux with glibc 2.28.
gpu-kit: wheel $(VENV)/installed
	scripts/build-gpu-kit build-wheel/out/oomcast-*/*.data/data dist/oomcast-gpu-kit.tar.gz

gpu-check: all $(VENV)/installed
	scripts/build-gpu-kit build build/oomcast-gpu-kit.tar.gz
	tar -C build -xf build/oomcast-gpu-kit.tar.gz
	$(TORCH_PYTHON) build/oomcast-gpu-kit/run --output build/oomcast-gpu-results.tar.gz

clean:
	rm -rf build build-test build-sanitize build-fuzz build-lint build-simulated-gpu build-wheel dist
	rm -rf $(VENV) $(FRAMEWORKS) $(PEERS) $(WEB_TOOLS) .venv-cuda .venv-libraries

test-tools: $(VENV)/installed
	@scripts/install-packages build
	@scripts/install-packages test

lint-tools: test-tools $(WEB_TOOLS)/installed
	@scripts/install-packages lint
	@scripts/install-simulated-gpu headers

$(VENV)/installed: requirements-dev.txt
$(PEERS)/installed: bench/requirements.txt
$(VENV)/installed $(PEERS)/installed:
	@scripts/install-packages python
	@echo "Installing $< into $(@D)"
	python3 -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@

# Biome is one native program, so the front end is checked without Node.
$(WEB_TOOLS)/installed:
	rm -rf $(WEB_TOOLS)
	scripts/conda-create $(CURDIR)/$(WEB_TOOLS) biome=2.4.10
	touch $@

# Two environments, since the libraries of each framework load the other if they find it.
$(FRAMEWORKS)/installed: tests/frameworks/requirements-torch.txt tests/frameworks/requirements-tf.txt
	rm -rf $(FRAMEWORKS)
	scripts/conda-create $(CURDIR)/$(FRAMEWORKS)/torch python=3.11 pip numpy pytorch-cpu=2.13
	$(FRAMEWORKS)/torch/bin/python -m venv $(FRAMEWORKS)/tf
	for name in torch tf; do \
	  $(FRAMEWORKS)/$$name/bin/pip install --quiet --disable-pip-version-check -r tests/frameworks/requirements-$$name.txt || exit; \
	done
	touch $@
