# Needs only Python 3.10+ with its venv module. Everything is installed under .venv*/.

PYTHON ?= python3

# A sourced ROS was built against the system's NumPy, so the venv keeps that version.
# numba does not import beside an older coverage, which ROS installs with its test tools.
ifdef ROS_DISTRO
VENV ?= .venv-$(ROS_DISTRO)
VENV_FLAGS = --system-site-packages
PACKAGES = -e '.[dev]' 'coverage>=7.6.1' \
	"numpy==$$($(PYTHON) -c 'import numpy; print(numpy.__version__)')"
else
VENV ?= .venv
PACKAGES = -e '.[dev,ros]'
endif
BENCH_VENV = .venv-bench

# ROS's own pytest plugins do not load under a newer pytest, and the tests need none.
export PYTEST_DISABLE_PLUGIN_AUTOLOAD = 1
# The shell reads these from the environment, so a path may hold any character.
export SOURCE PRESET DATA

.PHONY: demo test lint bench options venv clean

demo: venv
	$(VENV)/bin/superpixels demo $${SOURCE:+"$$SOURCE"} $${PRESET:+--preset "$$PRESET"} $(ARGS)

test: venv
	$(VENV)/bin/python -m pytest $(ARGS)

lint: venv
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/ruff check .
	$(VENV)/bin/mypy superpixel_ros
	$(VENV)/bin/lint-imports --no-cache

bench: $(BENCH_VENV)/installed
	$(BENCH_VENV)/bin/python -m benchmarks.peers "$$DATA" $(ARGS)

ifneq ($(filter bench,$(MAKECMDGOALS)),)
ifeq ($(value DATA),)
$(error name the data folder, as in: make bench DATA=folder; see docs/benchmarks.md)
endif
endif

options: venv
	$(VENV)/bin/python docs/write_options.py

venv: $(VENV)/installed

clean:
	rm -rf .venv .venv-* build dist *.egg-info

# Ubuntu 22.04's pip would build with the system's setuptools, too old for editable wheels.
$(VENV)/installed: setup.py
	$(PYTHON) -m venv $(VENV_FLAGS) $(VENV)
	$(VENV)/bin/python -m pip install --quiet 'pip>=23'
	$(VENV)/bin/python -m pip install --quiet $(PIP_FLAGS) $(PACKAGES)
	touch $@

# OpenCV's contrib build has the same module name as the plain one, hence a venv of its own.
# fast-slic's build imports NumPy without declaring it, so it is built in place, second.
$(BENCH_VENV)/installed: benchmarks/requirements.txt
	$(PYTHON) -m venv $(BENCH_VENV)
	$(BENCH_VENV)/bin/python -m pip install --quiet -r $<
	$(BENCH_VENV)/bin/python -m pip install --quiet --no-build-isolation fast-slic==0.4.0
	touch $@
