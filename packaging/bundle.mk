# Relocatable archives that label on another machine; docs/cluster.md describes them.
NATIVE_ARCH := $(shell uname -m)
ARCH ?= $(NATIVE_ARCH)
BUNDLE := $(BUILD)/kernelmill-$(ARCH).tar.gz
DRIVER_BUNDLE := $(BUILD)/kernelmill-cpu-driver-$(ARCH).tar.xz
TRIPLET := $(ARCH)-linux-gnu

.PHONY: bundle bundle-programs stage-labeler stage-driver
bundle: $(BUNDLE) $(DRIVER_BUNDLE)
	@du -h $^

# Debian's shared HDF5 can read from S3, which would bring in libcurl and its thirty libraries.
$(BUILD)/portable/kernelmill: $(call objects,$(CLI)) $(BUILD)/obj/core.a
	@mkdir -p $(@D) && $(LINK) -o $@ $^ $(patsubst -lhdf5,-l:libhdf5.a -lsz -lz,$(MAIN_LIBS))

BUNDLE_PROGRAMS = $(BUNDLE_BUILD)/portable/kernelmill $(BUNDLE_BUILD)/kernelmill-worker

ifeq ($(ARCH),$(NATIVE_ARCH))
BUNDLE_BUILD := $(BUILD)
BUNDLE_CC = $(CC)
bundle-programs: $(BUNDLE_PROGRAMS)
else
BUNDLE_BUILD := $(BUILD)/$(ARCH)
SYSROOT := $(abspath $(BUNDLE_BUILD))/sysroot
BUNDLE_CC = $(LLVM_BIN)/clang --target=$(TRIPLET) --sysroot=$(SYSROOT) -fuse-ld=lld \
    -Qunused-arguments

$(SYSROOT):
	packaging/bundle/sysroot $(ARCH) $@ $(LIBRARY_PACKAGES) libgcc-12-dev $(RUN_PACKAGES) xz-utils \
	    libomp5-$(DEFAULT_LLVM)

bundle-programs: | $(SYSROOT)
	@PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	    PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(TRIPLET)/pkgconfig:$(SYSROOT)/usr/share/pkgconfig \
	    $(MAKE) BUILD=$(BUNDLE_BUILD) ARCH=$(NATIVE_ARCH) CC='$(BUNDLE_CC)' \
	    $(BUNDLE_PROGRAMS)
endif

STAGE ?= $(BUNDLE_BUILD)/bundle
ASSEMBLE = ROOT=$(SYSROOT) TRIPLET=$(TRIPLET) CC='$(BUNDLE_CC)' STRIP=$(LLVM_BIN)/llvm-strip \
    packaging/bundle/assemble
ARCHIVE := tar --owner=0 --group=0 --sort=name -c

stage-labeler: bundle-programs
	@$(ASSEMBLE) labeler $(STAGE)/labeler $(BUNDLE_PROGRAMS)

stage-driver: | $(SYSROOT)
	@$(ASSEMBLE) driver $(STAGE)/driver

# gzip, because a bare machine may have no xz; this archive brings one for the other.
$(BUNDLE): stage-labeler
	$(ARCHIVE) -z -f $@ -C $(STAGE)/labeler kernelmill

# The dictionary spans PoCL's kernel libraries, which are much alike.
$(DRIVER_BUNDLE): packaging/bundle/assemble packaging/bundle/ld | $(SYSROOT)
	@$(MAKE) stage-driver
	$(ARCHIVE) -I 'xz --lzma2=preset=4,dict=32MiB' -f $@.new -C $(STAGE)/driver kernelmill
	@mv $@.new $@
