VERSION := 0.1.0
BUILD ?= build
PREFIX ?= /usr/local
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g
SANITIZERS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

# The formatter and the linter are always the default's, since versions disagree. A build folder
# remembers its LLVM, so that `make install` does not go back to the default.
DEFAULT_LLVM := 19
CHOSEN_LLVM := $(BUILD)/obj/llvm
LLVM_CONFIG ?= $(firstword $(file <$(CHOSEN_LLVM)) llvm-config-$(DEFAULT_LLVM))
export LLVM_CONFIG := $(LLVM_CONFIG)

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif

# Looked up on first use, so that `make setup` runs before the packages are there.
once = $(if $($1.found),,$(eval $1.found := $$(shell $2)))$($1.found)
PACKAGE_CFLAGS = $(call once,PACKAGE_CFLAGS,$(PKG_CONFIG) --cflags gio-unix-2.0 jansson hdf5 powercap)
LLVM_INCLUDE = $(call once,LLVM_INCLUDE,$(LLVM_CONFIG) --includedir)
LLVM_BIN = $(call once,LLVM_BIN,$(LLVM_CONFIG) --bindir)
LLVM_VERSION = $(call once,LLVM_VERSION,$(LLVM_CONFIG) --version)
LLVM_LIBS = $(call once,LLVM_LIBS,$(LLVM_CONFIG) --ldflags --libs) -lclang
BASE_LIBS = $(call once,BASE_LIBS,$(PKG_CONFIG) --libs glib-2.0 jansson libseccomp) -lm
MAIN_LIBS = $(call once,MAIN_LIBS,$(PKG_CONFIG) --libs gio-2.0 hdf5 powercap zlib) -lcsv $(BASE_LIBS)

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
PREPROCESS = -std=c11 -I. -D_GNU_SOURCE -DCL_TARGET_OPENCL_VERSION=300 \
    -DCL_USE_DEPRECATED_OPENCL_1_1_APIS -DCL_USE_DEPRECATED_OPENCL_1_2_APIS \
    -DKM_VERSION='"$(VERSION)"' -DKM_CLANG='"$(LLVM_BIN)/clang"' \
    -DKM_LLVM_VERSION='"$(LLVM_VERSION)"' \
    $(patsubst -I%,-isystem %,$(PACKAGE_CFLAGS)) -isystem $(LLVM_INCLUDE) $(CPPFLAGS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -Wl,-z,defs

sources = $(sort $(shell find $1 -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$1)
CLI := $(call sources,cli)
WORKER := $(call sources,labeler/worker)
CAPTURE := $(call sources,harvest/layer)
ANALYSIS := $(filter-out analysis/load.c,$(call sources,analysis))
CORE := $(filter-out $(WORKER) $(CAPTURE),\
    $(call sources,api harvest synth eval reports labeler formats base)) analysis/load.c
UNIT := $(sort $(wildcard tests/*/test_*.c))
SUPPORT := $(call sources,tests/support)
UNIT_PROGRAMS := $(foreach t,$(UNIT),$(BUILD)/test-$(subst /test_,-,$(t:tests/%.c=%)))

# The program finds these beside itself, in the build folder and when installed.
PARTS := kernelmill libkernelmill-analysis.so
HOSTED := kernelmill-worker libkernelmill-capture.so

.PHONY: all clean install uninstall setup demo test unit run-unit lint format
all: $(addprefix $(BUILD)/,$(PARTS) $(HOSTED) suites)

$(BUILD)/obj/%.o: %.c Makefile $(CHOSEN_LLVM)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(PREPROCESS) $(WARNINGS) $(WERROR) $(CFLAGS) -fPIC -fvisibility=hidden -MMD -MP -c $< -o $@

# Each program takes from the archive only what it calls, and so links only the libraries it needs.
$(BUILD)/obj/core.a: $(call objects,$(CORE))
	@rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/kernelmill: $(call objects,$(CLI)) $(BUILD)/obj/core.a
	@$(LINK) -o $@ $^ $(MAIN_LIBS)

$(BUILD)/libkernelmill-analysis.so: $(call objects,$(ANALYSIS)) $(BUILD)/obj/core.a
	@$(LINK) -shared -o $@ $^ $(LLVM_LIBS) $(BASE_LIBS)

ifndef HOSTED_FROM
$(BUILD)/kernelmill-worker: $(call objects,$(WORKER)) $(BUILD)/obj/core.a
	@$(LINK) -o $@ $^ -lOpenCL $(BASE_LIBS)

$(BUILD)/libkernelmill-capture.so: $(call objects,$(CAPTURE)) $(BUILD)/obj/core.a
	@$(LINK) -shared -o $@ $^ $(BASE_LIBS)
else
# These share a process with drivers and strangers' code, where AddressSanitizer cannot run.
$(addprefix $(BUILD)/,$(HOSTED)): $(BUILD)/%: $(HOSTED_FROM)/%
	@mkdir -p $(@D) && cp -f $< $@
endif

$(BUILD)/suites:
	@mkdir -p $(@D) && ln -sfn $(CURDIR)/suites $@

.SECONDEXPANSION:
$(UNIT_PROGRAMS): $(BUILD)/test-%: $(BUILD)/obj/tests/$$(subst -,/test_,$$*).o \
        $(call objects,$(SUPPORT)) $(BUILD)/obj/core.a
	@$(LINK) -o $@ $^ -lcmocka $(MAIN_LIBS)

# Without that option, GCC 12's leak checker crashes in programs that load LLVM.
run-unit: all $(UNIT_PROGRAMS)
	@set -e; for program in $(UNIT_PROGRAMS); do \
	    G_SLICE=always-malloc ASAN_OPTIONS=intercept_tls_get_addr=0 \
	    LSAN_OPTIONS=suppressions=tests/leaks.supp:print_suppressions=0 $$program; done

unit: all
	@$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZERS)' HOSTED_FROM=$(BUILD) run-unit

test: setup
	@$(MAKE) unit
	KERNELMILL=$(abspath $(BUILD))/kernelmill $(PYTHON) -m pytest -q -rs tests

# FILES narrows `lint` and `format` to some files. A kernel's id hashes its text, so the suites
# keep theirs whatever a formatter thinks.
FILES ?= $(shell git ls-files -co --exclude-standard '*.c' '*.h' ':!suites')
format:
	@clang-format-$(DEFAULT_LLVM) -i $(FILES)

lint:
	@clang-format-$(DEFAULT_LLVM) --dry-run --Werror $(FILES)
	@printf '%s\n' $(filter %.c,$(FILES)) | \
	    xargs -r -P$$(nproc) -I{} \
	    clang-tidy-$(DEFAULT_LLVM) --quiet {} -- $(PREPROCESS) -fno-caret-diagnostics

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
-include $(wildcard packaging/*.mk tests/*/*.mk)
