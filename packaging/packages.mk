# The Debian 12 packages that each job needs. Only `setup*`, `demo` and `test` install any.
LIBRARY_PACKAGES := libffi-dev libc6-dev libglib2.0-dev libjansson-dev libhdf5-dev zlib1g-dev libpowercap-dev \
    libseccomp-dev libxxhash-dev libcsv-dev libcurl4-openssl-dev ocl-icd-opencl-dev \
    libopenblas-serial-dev libisl-dev

# The N of Debian's llvm-config-N. An LLVM from elsewhere has none, and needs no package.
DEBIAN_LLVM := $(patsubst llvm-config-%,%,$(filter llvm-config-%,$(LLVM_CONFIG:/usr/bin/%=%))) \
    $(patsubst /usr/lib/llvm-%/bin/llvm-config,%,$(filter /usr/lib/llvm-%,$(LLVM_CONFIG)))
llvm_packages = $(foreach n,$(DEBIAN_LLVM),$(subst N,$n,$1))

BUILD_PACKAGES := gcc pkgconf $(call llvm_packages,clang-N llvm-N-dev libclang-N-dev libomp-N-dev) \
    $(LIBRARY_PACKAGES)
RUN_PACKAGES := pocl-opencl-icd bubblewrap ca-certificates
# What an installed program needs and does not link: the compiler, and libraries loaded on first use.
UNLINKED_PACKAGES := $(call llvm_packages,clang-N llvm-N libomp-N-dev) libc6-dev libcurl4 \
    libopenblas0-serial $(RUN_PACKAGES)
DEB_PACKAGES := debhelper
BUNDLE_PACKAGES := patchelf xz-utils
CROSS_PACKAGES := $(call llvm_packages,lld-N)
TEST_PACKAGES := libxgboost-dev libcmocka-dev python3-pytest python3-h5py python3-sklearn python3-pandas python3-seccomp \
    python3-networkx python3-pyopencl hdf5-tools oclgrind patch git groff-base zsh fish \
    $(BUNDLE_PACKAGES) $(DEB_PACKAGES)
CI_PACKAGES := clang-format-$(DEFAULT_LLVM) clang-tidy-$(DEFAULT_LLVM) shellcheck python3-venv \
    slurmctld slurmd slurm-client

.PHONY: setup-demo setup-bundle setup-deb setup-ci
setup-demo:
	@packaging/packages install $(BUILD_PACKAGES) $(RUN_PACKAGES)
setup:
	@packaging/packages install $(BUILD_PACKAGES) $(RUN_PACKAGES) $(TEST_PACKAGES)
setup-bundle:
	@packaging/packages install $(BUILD_PACKAGES) $(RUN_PACKAGES) $(BUNDLE_PACKAGES) $(CROSS_PACKAGES)
setup-deb:
	@packaging/packages install $(BUILD_PACKAGES) $(DEB_PACKAGES)
setup-ci:
	@packaging/packages install $(BUILD_PACKAGES) $(RUN_PACKAGES) $(TEST_PACKAGES) $(CI_PACKAGES)

# Asks the compiler, not dpkg, so that other systems and other versions of LLVM build too.
NEEDED_HEADERS := CL/cl.h clang-c/Index.h llvm-c/Core.h csv.h curl/curl.h ffi.h gio/gio.h hdf5.h \
    jansson.h powercap-sysfs.h seccomp.h xxhash.h cblas.h isl/set.h

# Another LLVM, or another release of it, is checked, recorded, and rebuilds everything.
LLVM_CHOICE := $(LLVM_CONFIG) $(shell $(LLVM_CONFIG) --version 2>/dev/null)
ifneq ($(file <$(CHOSEN_LLVM)),$(LLVM_CHOICE))
.PHONY: $(CHOSEN_LLVM)
endif
$(CHOSEN_LLVM):
	@printf '#include <%s>\n' $(NEEDED_HEADERS) | $(CC) $(PREPROCESS) -E - >/dev/null || \
	    { packaging/packages explain $(BUILD_PACKAGES); exit 1; }
	@mkdir -p $(@D) && echo '$(LLVM_CHOICE)' >$@

# The system's loader knows only where Debian keeps LLVM.
ifeq ($(strip $(DEBIAN_LLVM)),)
$(BUILD)/libkernelmill-analysis.so: LINK += -Wl,-rpath,$(shell $(LLVM_CONFIG) --libdir)
endif
