# Every target sets up what it needs, inside the clone.
OWN_PIXI := .pixi/bootstrap/bin/pixi
PIXI := $(or $(shell command -v pixi),$(OWN_PIXI))
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
PYTHON_VERSION := $(shell cat .python-version)
READY := .pixi/ready
RUN := $(PIXI) run --as-is

PEERS := benchmarks/peers

.PHONY: demo test lint bench shell setup

demo: $(READY)
	$(RUN) omicast demo

test: $(READY)
	$(RUN) pytest -n auto --maxprocesses 4 --dist loadgroup

lint: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) snakefmt --check Snakefile rules
	$(RUN) omicast demo --write-only .pixi/lint
	$(RUN) snakemake --lint --config cohort=.pixi/lint/demo.yaml

bench: $(READY) $(PEERS)/$(READY)
	$(RUN) python -m benchmarks.speed $(JOBS) $(if $(COHORTS),--cohorts "$(COHORTS)")

shell: $(READY)
	$(PIXI) shell

setup: $(READY)

# Every job imports the libraries anew, which takes three times as long without bytecode. Some packages
# ship files that are not meant to compile, so compileall's status is ignored.
$(READY): pixi.toml pyproject.toml | $(PIXI)
	$(PIXI) install
	$(RUN) python -m compileall -qq -j 0 src .pixi/envs/default/lib/python$(PYTHON_VERSION) >/dev/null 2>&1 || true
	touch $@

$(PEERS)/$(READY): $(PEERS)/pixi.toml | $(PIXI)
	$(PIXI) install --manifest-path $<
	$(RUN) --manifest-path $< python -m compileall -qq -j 0 $(PEERS)/.pixi/envs/default/lib/python3.12 >/dev/null 2>&1 || true
	touch $@

$(OWN_PIXI):
	@test -n "$(CONDA)" || { echo "omicast needs pixi, micromamba, mamba or conda on the PATH." >&2; exit 1; }
	$(CONDA) create --yes --quiet --prefix "$(CURDIR)/.pixi/bootstrap" --override-channels --channel conda-forge pixi
