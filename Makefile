# Each target makes .venv and installs what it needs, at the versions in constraints.txt.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALL := "$(BIN)/python" -m pip install --quiet --constraint constraints.txt
REFERENCE := .venv/bin/mlbench run results_dir=results/reference
CORE := $(wildcard csrc/*.* csrc/*/*)

.PHONY: run test lint smoke sanitize test-ray test-install test-newest bench reference clean

run: .venv/built
	.venv/bin/mlbench run model=artmap dataset=mnist

test: .venv/dev
	.venv/bin/pytest --numprocesses auto --dist worksteal

lint: .venv/dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/clang-format --dry-run --Werror $(CORE)
	.venv/bin/mypy
	.venv/bin/lint-imports

smoke: .venv/dev
	.venv/bin/mlbench run experiment=smoke results_dir=build/smoke

sanitize test-ray: .venv/dev
	PATH="$(BIN):$$PATH" bash .ci/$@

test-install: build/newest/installed

build/newest/installed: $(shell git ls-files 2>/dev/null)
	bash .ci/test-install
	touch $@

# The manual's examples and the whole gallery only repeat what the other tests do with these libraries.
test-newest: test-install
	cd build/newest && .venv/bin/python -m pytest --quiet --numprocesses auto --dist worksteal \
		--ignore tests/test_docs.py -k 'not test_all_draws'

bench: .venv/bench
	.venv/bin/python -m benchmarks $(AREAS)

reference: .venv/dev
	rm -rf results/reference
	for name in figure6 circle_in_square paradigms frontier; do $(REFERENCE) experiment=$$name save_model=true || exit; done
	$(REFERENCE) experiment=frontier dataset=fashion_mnist
	$(REFERENCE) -m protocol=class_incremental,few_shot model=artmap,artmap_gradient,nn_euclidean,bayes,svm,mlp
	.venv/bin/python docs/gallery.py results/reference
	rm results/reference/runs/*/model.mlbench results/reference/runs/*/probabilities.npz  # too large to commit

clean:
	rm -rf .venv build *.egg-info mlbench/_core.*.so

.venv/tools: constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) setuptools pybind11
	touch $@

.venv/built: .venv/tools pyproject.toml setup.py $(CORE)
	$(INSTALL) --no-build-isolation --editable .
	"$(BIN)/python" -m compileall -q mlbench
	touch $@

# Extras are listed apart from the build, so that adding one does not compile the core again.
extras = "$(BIN)/python" -c 'import tomllib; groups = tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]; \
	print(*(line for name in "$(1)".split() for line in groups[name]), sep="\n")' > $@.txt && $(INSTALL) --requirement $@.txt

.venv/dev: .venv/built
	$(call extras,dev torch tabular river pretrained joblib submitit)
	touch $@

.venv/bench: .venv/built
	$(call extras,bench torch tabular river pretrained)
	touch $@
