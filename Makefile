# A thin cover over CMakePresets.json. Each target first installs the packages that it lacks.
SHELL := bash
.NOTPARALLEL:
.PHONY: all demo test lint bench bench-all gpu-pack wheel manylinux arm-check r r-test install setup clean

PACKAGES := tools/setup/packages.sh
VENV := tools/setup/venv.sh .venv tools/setup/requirements.txt
ENV := . tools/setup/environment.sh &&
PREFIX ?= /usr/local

all: ## build/bin/warpsne, with the CUDA module if nvcc is found
	@$(PACKAGES) build
	@$(ENV) cmake --preset release && cmake --build --preset release

demo: ## embeds Fashion-MNIST and draws build/demo/fashion-mnist.png
	@$(PACKAGES) build demo
	@$(MAKE) --no-print-directory all
	@$(ENV) tools/setup/demo.sh build/bin/warpsne build/demo

setup: ## installs all that the tests need, and builds nothing
	@$(PACKAGES) build demo python test
	@$(VENV)

test: setup
	@$(ENV) cmake --preset test && cmake --build --preset test
	@$(ENV) ctest --preset test --parallel $$(nproc)
	@$(ENV) .venv/bin/python -m pytest -n $$(nproc) --maxprocesses 8 --dist loadgroup

lint: setup ## formatters, linters and type checkers; FILES="..." narrows them
	@$(PACKAGES) lint
	@$(ENV) cmake --preset test >/dev/null && cmake --build --preset test --target warpsne_python_stub
	@$(ENV) tools/lint $(FILES)

bench: all ## compares with openTSNE and scikit-learn-intelex; ARGS="..." goes to bench/compare.py
	@$(PACKAGES) demo python
	@tools/setup/venv.sh .cache/bench-venv bench/requirements.txt
	@$(ENV) .cache/bench-venv/bin/python bench/compare.py $(ARGS)

bench-all: setup ## times every feature through every interface; ARGS="..." goes to bench/everything.py
	@$(ENV) cmake --preset test && cmake --build --preset test
	@tools/setup/venv.sh .cache/bench-venv bench/requirements.txt
	@$(ENV) .cache/bench-venv/bin/python bench/everything.py $(ARGS)

gpu-pack: setup ## build/gpu-check.tar.xz, for a GPU node with no network; ARGS="..." goes to pack.py
	@$(ENV) cmake --preset test && cmake --build --preset test
	@$(ENV) .venv/bin/python tools/gpu_check/pack.py $(ARGS)

# Named as CMake names it, the compiler finds the other builds' objects in ccache.
wheel: setup ## a self-contained wheel in dist/
	@rm -rf build-wheel/plain dist/warpsne-*.whl
	@$(ENV) CXX=$${CXX:-c++} .venv/bin/python -m build --wheel --no-isolation \
	  -Cbuild-dir=build-wheel -o build-wheel/plain
	@$(ENV) PATH="$$PWD/.venv/bin:$$PATH" auditwheel repair -w dist build-wheel/plain/*.whl \
	  --exclude 'libcublas*' --exclude 'libcufft*'

r: all ## installs the R package, and R if need be
	@$(PACKAGES) r
	@$(ENV) R CMD INSTALL --clean tools/r

r-test: setup ## R CMD check and the other tests of the R package
	@$(PACKAGES) r r-test
	@$(ENV) cmake --preset test && cmake --build --preset test
	@$(ENV) .venv/bin/python -m pytest tests/r

manylinux: setup ## wheels in dist/ for glibc 2.28 and every Python from 3.11; needs micromamba or conda
	@tools/setup/manylinux.sh

arm-check: setup ## cross-builds for aarch64, and tests the result under qemu
	@$(PACKAGES) arm
	@tools/setup/arm_packages.sh build-arm/system
	@cmake --preset arm && cmake --build --preset arm
	@WARPSNE_ARM_BUILD=build-arm .venv/bin/python -m pytest tests/installs/test_arm.py

install: all
	@$(ENV) cmake --install build --prefix "$(PREFIX)"

clean:
	rm -rf build build-arm build-manylinux build-sanitize build-sanitize-* build-wheel dist
