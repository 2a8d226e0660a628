# Every target installs its requirements in .venv. To use another environment: make test BIN=/path/to/bin
PYTHON ?= python3
BIN ?= .venv/bin
LOCAL = $(filter .venv/bin,$(BIN))
INSTALLED = $(if $(LOCAL),.venv/installed)
INSTALLED_DEV = $(if $(LOCAL),.venv/installed-dev)
# Two processes with one thread each. Each test file or notebook runs in order, in one process.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
# The tests detect a stale committed figure from a digest, which this startup file stores in each PNG.
RUN_WITH_DIGESTS = PYTHONSTARTUP=tests/results/kernel_startup.py $(BIN)/fairfs run

.PHONY: run test test-bounds docs lab paper beyond figures bench

# Every figure and table at small scale, under runs/quick.
run: $(INSTALLED)
	$(BIN)/fairfs run quick

test: $(INSTALLED_DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2
	$(PYTEST)

# The kernels' tests, with bounds checks.
test-bounds: $(INSTALLED_DEV)
	NUMBA_BOUNDSCHECK=1 $(PYTEST) -m kernels tests

# Run the examples of the guide, and build the site at runs/docs/index.html.
docs: $(INSTALLED_DEV)
	$(BIN)/pytest docs/test_examples.py
	$(BIN)/sphinx-build --fail-on-warning --quiet --conf-dir docs . runs/docs

# The root is the project directory, so that the file browser and the links reach docs/ and runs/.
lab: $(INSTALLED)
	$(BIN)/jupyter lab . --LabApp.default_url=/lab/tree/notebooks/00_index.ipynb

# The full experiment. It resumes if interrupted, and writes to results/ and figures/ only once it has finished.
paper: $(INSTALLED)
	$(RUN_WITH_DIGESTS) paper
	cp -R runs/paper/results runs/paper/figures .

# Notebooks 09 to 16 at full scale. Their default runs show these tables beside their own.
beyond: $(INSTALLED_DEV)
	$(BIN)/fairfs run beyond
	cp runs/beyond/results/tables/*.csv results/beyond

# Regenerate results/tables/ and figures/ from the committed results.
# Nothing is deleted: tests/results/test_committed_output.py reports orphaned files.
figures: $(INSTALLED)
	$(RUN_WITH_DIGESTS) figures
	cp -R runs/figures/results runs/figures/figures .

bench: $(INSTALLED_DEV)
	$(BIN)/python -m benchmarks

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "fairfs needs Python 3.15 or later: try make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --editable '.[dev]'
	touch .venv/installed $@
