# The source archive and the Debian package. Each is the same, byte for byte, when made again.
RELEASE := kernelmill-$(VERSION)
DEB_STAGE := $(BUILD)/deb/$(RELEASE)

# The time of the last commit, which the archive gives to all its files.
SOURCE_DATE_EPOCH ?= $(if $(wildcard .git),$(shell git log -1 --format=%ct),$(shell date -r Makefile +%s))

.PHONY: dist deb
dist:
	@[ -e .git ] || { echo "make dist takes its list of files from git, so it needs a clone" >&2; exit 1; }
	@mkdir -p $(BUILD)/obj && git ls-files -z >$(BUILD)/obj/released-files
	@tar --create --null --files-from=$(BUILD)/obj/released-files --transform='s|^|$(RELEASE)/|S' \
	    --format=gnu --mtime=@$(SOURCE_DATE_EPOCH) --owner=0 --group=0 --numeric-owner \
	    --mode=u+rw,go=rX --use-compress-program='gzip -n' --file=$(BUILD)/$(RELEASE).tar.gz
	@echo $(BUILD)/$(RELEASE).tar.gz

comma := ,
deb: all
	@command -v dh >/dev/null || { echo "make deb needs debhelper; 'make setup-deb' installs it" >&2; exit 1; }
	@[ -n '$(strip $(DEBIAN_LLVM))' ] || { echo "make deb needs one of Debian's LLVMs" >&2; exit 1; }
	@rm -rf $(BUILD)/deb && mkdir -p $(DEB_STAGE) && cp -R packaging/debian $(DEB_STAGE)
	@$(MAKE) -s install DESTDIR=$(DEB_STAGE)/debian/tmp PREFIX=/usr \
	    ZSH_COMPLETIONS=share/zsh/vendor-completions
	@sed -i -e 's/@VERSION@/$(VERSION)/; s/@DATE@/$(shell date -uR -d @$(SOURCE_DATE_EPOCH))/' \
	    -e 's/@UNLINKED@/$(subst $() ,$(comma) ,$(strip $(UNLINKED_PACKAGES)))/' \
	    $(DEB_STAGE)/debian/changelog $(DEB_STAGE)/debian/control
	@cp LICENSE $(DEB_STAGE)/debian/copyright
	@cd $(DEB_STAGE) && MAKEFLAGS= DH_QUIET=1 dpkg-buildpackage --build=binary --no-sign \
	    --no-pre-clean --ignore-builtin-builddeps >/dev/null
	@mv $(BUILD)/deb/*.deb $(BUILD) && rm -rf $(BUILD)/deb
	@echo $(BUILD)/kernelmill_$(VERSION)_$$(dpkg --print-architecture).deb
