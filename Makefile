# Each target installs what it needs, once, under ROLLMARK_CACHE. See docs/development.md.
SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.NOTPARALLEL:
.DEFAULT_GOAL := build

export ROLLMARK_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/rollmark
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 600
SEARCH_SECONDS ?= 120
PREFIX ?= /usr/local
WHEEL_PYTHONS ?= 3.10 3.11 3.12
GPU_PYTHON ?= python3
MODEL := HuggingFaceTB/SmolLM2-135M-Instruct
ENCODER := sentence-transformers/all-MiniLM-L6-v2

TOOLS := $(shell scripts/prefix.sh --path environment.yml)
TEST_TOOLS := $(shell scripts/prefix.sh --path tests/environment.yml)
PYTHON := $(TEST_TOOLS)/bin/python
TRITON := $(TEST_TOOLS)-triton
CMAKE := $(TOOLS)/bin/cmake
CARGO := PATH="$(TOOLS)/bin:$$PATH" CARGO_TARGET_DIR="$(ROLLMARK_CACHE)/cargo" \
	CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc cargo
BIOME := PATH="$(TOOLS)/bin:$$PATH" npm exec --yes --no-update-notifier -- @biomejs/biome@2.6.11
# For the builds that pip makes.
export CMAKE_ARGS ?= -DROLLMARK_WERROR=$(if $(CI),ON,OFF)
# With paths made relative, clones share ccache's results.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1
export TRITON_CACHE_DIR ?= $(ROLLMARK_CACHE)/triton

CXX_FILES = $(shell find include src python tests bench examples bridge/include -name '*.h' -o -name '*.cpp')

.PHONY: package install dist gpu-check test-kernels test-fixed-response test-crashes
.PHONY: build demo test test-full test-sanitizers test-fuzz lint format clean tools test-tools
.PHONY: math-verify bench bench-engine bench-grader bench-rewards bench-tools bench-search bench-servers
.PHONY: bench-rollouts bench-drafts bench-scoring bench-scale bench-report

tools:
	@scripts/prefix.sh environment.yml

test-tools:
	@scripts/prefix.sh tests/environment.yml
	@scripts/requirements.sh $(TEST_TOOLS) tests/requirements.txt
	@test -x $(TRITON)/bin/python || $(PYTHON) -m venv --system-site-packages $(TRITON)
	@scripts/requirements.sh $(TRITON) tests/kernels/requirements.txt

# A prefix in the environment's CMAKE_PREFIX_PATH is searched before ours.
configure-%: tools
	@CMAKE_PREFIX_PATH="$${CMAKE_PREFIX_PATH:+$$CMAKE_PREFIX_PATH:}$(TOOLS)" $(CMAKE) --preset $* \
		--log-level=WARNING -DCMAKE_MAKE_PROGRAM="$(TOOLS)/bin/ninja" \
		-DCMAKE_CXX_COMPILER_LAUNCHER="$(TOOLS)/bin/ccache" \
		-DROLLMARK_CARGO_DIR="$(ROLLMARK_CACHE)/cargo" -DROLLMARK_WERROR=$(if $(CI),ON,OFF) \
		-DROLLMARK_PYTHON=OFF -DROLLMARK_TORCH=OFF \
		$(if $(filter-out $(TOOLS),$(file <build/.$*-tools)),--fresh)
	@echo "$(TOOLS)" > build/.$*-tools

build: configure-release
	$(CMAKE) --build build -j $(JOBS) --target rollmark

# The Python package, as a wheel holds it, in build/package.
package: test-tools configure-release
	@$(CMAKE) -B build --log-level=WARNING -DROLLMARK_PYTHON=ON -DROLLMARK_TORCH=ON \
		-DPython_EXECUTABLE="$(PYTHON)" -DROLLMARK_TRITON_PYTHON="$(TRITON)/bin/python" \
		-DROLLMARK_ARCHITECTURES="80;90"
	$(CMAKE) --build build -j $(JOBS) --target rollmark _native
	@rm -rf build/package
	@$(CMAKE) --install build --component python --prefix "$(CURDIR)/build/package" >/dev/null

install: build
	$(CMAKE) --install build --prefix "$(abspath $(PREFIX))"

# The wheel of 3.12 uses Python's stable ABI, so it serves all later versions.
dist: tools test-tools
	rm -rf dist build/wheels
	$(PYTHON) -m build --sdist
	for version in $(WHEEL_PYTHONS); do \
		"$$(scripts/python.sh $$version)" -m pip wheel --no-deps --wheel-dir build/wheels .; \
	done
	PATH="$(TOOLS)/bin:$$PATH" $(PYTHON) -m auditwheel repair --wheel-dir dist build/wheels/*.whl
	$(PYTHON) -m twine check --strict dist/*

# It packs the check for any machine with Python 3.12 or later, and runs it if this one has a GPU.
gpu-check: tools test-tools
	rm -rf build/gpu-package build/rollmark-gpu-check
	"$$(scripts/python.sh 3.12)" -m pip install --no-deps --target build/gpu-package .
	$(PYTHON) scripts/pack_gpu_check.py build/gpu-package build/rollmark-gpu-check.tar.xz
	if nvidia-smi -L 2>/dev/null; then \
		tar xf build/rollmark-gpu-check.tar.xz -C build; \
		$(GPU_PYTHON) build/rollmark-gpu-check/check.py; \
	fi

demo: build
	rm -rf build/demo
	build/bin/rollmark run examples/word_problems.jsonl --config examples/demo.toml --out build/demo

test: package test-kernels
	@scripts/debian_packages.sh
	$(CMAKE) --build build -j $(JOBS)
	$(TOOLS)/bin/ctest --test-dir build --output-on-failure
	$(PYTHON) -m pytest -m "not full"

test-kernels: package
	$(CMAKE) --build build -j $(JOBS) --target rollmark_torch_emulated
	TRITON_INTERPRET=1 $(TRITON)/bin/python -m pytest tests/kernels

test-sanitizers: configure-asan configure-tsan
	for preset in asan tsan; do \
		$(CMAKE) --build build/$$preset -j $(JOBS) --target engine_tests; \
		$(TOOLS)/bin/ctest --test-dir build/$$preset --output-on-failure -R engine; \
	done

test-fuzz: test-fixed-response test-crashes

test-fixed-response: configure-release
	$(CMAKE) --build build -j $(JOBS) --target search_fixed_response
	build/bin/search_fixed_response $(SEARCH_SECONDS) ../shared/data/math/gsm8k_test.jsonl question
	build/bin/search_fixed_response $(SEARCH_SECONDS) ../shared/data/math/math500.jsonl problem

test-crashes: export CXX = $(TEST_TOOLS)/bin/clang++
test-crashes: test-tools configure-fuzz
	$(CMAKE) --build build/fuzz -j $(JOBS) --target fuzz_grader
	$(PYTHON) tests/fuzz/make_corpus.py build/fuzz/corpus
	build/fuzz/bin/fuzz_grader build/fuzz/corpus -max_total_time=$(FUZZ_SECONDS) -max_len=2048 \
		-timeout=5 -rss_limit_mb=1024 -artifact_prefix=build/fuzz/ -verbosity=0 -print_final_stats=1

test-full: test test-sanitizers test-fuzz
	$(PYTHON) -m pytest -m full

lint: package
	@$(TEST_TOOLS)/bin/clang-format --dry-run --Werror $(CXX_FILES)
	$(PYTHON) scripts/check_layers.py src
	$(TEST_TOOLS)/bin/ruff format --check --quiet
	$(TEST_TOOLS)/bin/ruff check --quiet
	$(TEST_TOOLS)/bin/mypy
	$(BIOME) ci --error-on-warnings
	cd bridge && $(CARGO) fmt --check
	cd bridge && $(CARGO) clippy --release --locked --quiet -- -D warnings
	$(PYTHON) scripts/tidy.py $(TEST_TOOLS)/bin/clang-tidy build

format: tools test-tools
	@$(TEST_TOOLS)/bin/clang-format -i $(CXX_FILES)
	$(TEST_TOOLS)/bin/ruff format --quiet
	$(BIOME) check --write
	cd bridge && $(CARGO) fmt

bench: bench-engine bench-grader bench-rewards bench-tools bench-servers bench-report

bench-engine: bench-rollouts bench-drafts bench-scoring bench-search bench-scale

bench-rollouts: configure-release test-tools
	$(CMAKE) --build build -j $(JOBS) --target bench_rollouts bench_ceiling
	$(PYTHON) bench/engine.py $(OPTIONS)

bench-drafts: package
	PYTHONPATH=build/package $(PYTHON) bench/drafts.py $(OPTIONS)

bench-scoring: build test-tools
	$(PYTHON) bench/reward_models.py --decoder $(MODEL) --encoder $(ENCODER) --cross-encoders

bench-scale: build test-tools
	$(PYTHON) bench/start_up.py --model $(MODEL)
	$(PYTHON) bench/scaling.py --model $(MODEL)
	$(PYTHON) bench/score_folder.py

# Math-Verify is not on conda-forge.
math-verify: test-tools
	$(PYTHON) -m pip install --quiet --upgrade --target build/peers math-verify==0.9.0

bench-grader: package math-verify
	PYTHONPATH=build/peers:build/package $(PYTHON) bench/grading.py
	$(PYTHON) bench/grading_limits.py
	$(CMAKE) --build build -j $(JOBS) --target bench_votes
	build/bin/bench_votes

bench-rewards: build test-tools
	$(PYTHON) bench/text_features.py
	$(PYTHON) -m pip install --quiet --upgrade --no-deps --target build/peers -r bench/verifier_peers.txt
	@scripts/prefix.sh bench/nltk_data.yml
	PYTHONPATH=build/peers $(PYTHON) bench/verifiers.py "$$(scripts/prefix.sh --path bench/nltk_data.yml)"

bench-tools: package
	$(CMAKE) --build build -j $(JOBS) --target bench_tools
	$(PYTHON) bench/tools.py --model $(MODEL)
	PYTHONPATH=build/package $(PYTHON) bench/agents.py --model $(MODEL)

bench-search: build test-tools
	$(PYTHON) bench/search.py --model $(MODEL)

bench-servers: package math-verify
	$(PYTHON) bench/remote.py --model $(MODEL)
	PYTHONPATH=build/peers:build/package $(PYTHON) bench/serving.py

bench-report: build test-tools
	$(PYTHON) bench/report.py --model $(MODEL)

clean:
	rm -rf build build-wheel dist
