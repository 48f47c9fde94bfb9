# The program and the library find their parts beside their real paths, so PREFIX/bin and PREFIX/lib
# hold only links.
INSTALLED = $(DESTDIR)$(PREFIX)
OWN = $(INSTALLED)/lib/kernelmill
MANUAL = $(INSTALLED)/share/doc/kernelmill
SONAME := libkernelmill.so.0
ZSH_COMPLETIONS ?= share/zsh/site-functions

all: $(BUILD)/$(SONAME) $(BUILD)/kernelmill.1 $(BUILD)/kernelmill.pc

$(BUILD)/kernelmill.1: packaging/kernelmill.1 $(BUILD)/kernelmill
	@$(BUILD)/kernelmill --manual >$(BUILD)/obj/commands.1
	@sed -e 's/@VERSION@/$(VERSION)/' -e '/^\.SH COMMANDS/r $(BUILD)/obj/commands.1' $< >$@

$(BUILD)/kernelmill.pc: packaging/kernelmill.pc Makefile
	@mkdir -p $(@D) && sed 's/@VERSION@/$(VERSION)/' $< >$@

$(BUILD)/$(SONAME): $(call objects,api/library/predict.c) $(BUILD)/obj/core.a packaging/kernelmill.map
	@$(LINK) -shared -Wl,-soname,$(SONAME) -Wl,--version-script=packaging/kernelmill.map \
	    -Wl,--gc-sections -o $@ $(filter-out %.map,$^) $(MAIN_LIBS)

# Examples and tests include the header as it is installed.
lint: CPPFLAGS += -idirafter api

# What goes into folders that other programs share: SOURCE:PLACE, and for links TARGET:PLACE.
SHARED_FILES := api/kernelmill.h:include/kernelmill.h \
    $(BUILD)/kernelmill.pc:lib/pkgconfig/kernelmill.pc \
    $(BUILD)/kernelmill.1:share/man/man1/kernelmill.1 \
    packaging/completion/kernelmill.bash:share/bash-completion/completions/kernelmill \
    packaging/completion/kernelmill.fish:share/fish/vendor_completions.d/kernelmill.fish \
    packaging/completion/_kernelmill:$(ZSH_COMPLETIONS)/_kernelmill
LINKS := ../lib/kernelmill/kernelmill:bin/kernelmill kernelmill/$(SONAME):lib/$(SONAME) \
    $(SONAME):lib/libkernelmill.so \
    $(foreach part,suites datasets,../../../lib/kernelmill/$(part):share/doc/kernelmill/$(part))
PLACES := $(foreach pair,$(SHARED_FILES) $(LINKS),$(lastword $(subst :, ,$(pair))))

# The folders that installing had to make are noted, so that `uninstall` removes those and no other.
MADE_FOLDERS = $(OWN)/made-folders
parents = $(if $(findstring /,$1),$(foreach up,$(patsubst %/,%,$(dir $1)),$(up) $(call parents,$(up))))
FOLDERS := $(sort $(call parents,$(PLACES)))

install: all
	@set -e; umask 022; \
	made=$$(for folder in $(FOLDERS); do [ -d '$(INSTALLED)'/$$folder ] || echo $$folder; done); \
	mkdir -p '$(OWN)' $(addprefix '$(INSTALLED)'/,$(FOLDERS)); echo "$$made" >>'$(MADE_FOLDERS)'
	install -m 755 $(addprefix $(BUILD)/,$(PARTS) $(HOSTED) $(SONAME)) '$(OWN)'
	rm -rf '$(OWN)/suites' '$(OWN)/datasets' '$(MANUAL)/docs' '$(MANUAL)/examples'
	cp -R suites datasets '$(OWN)'
	cp -R README.md CHANGELOG.md LICENSE docs examples '$(MANUAL)'
	chmod -R a+rX '$(OWN)' '$(MANUAL)'
	@set -e; for pair in $(SHARED_FILES); do install -m 644 $${pair%:*} '$(INSTALLED)'/$${pair#*:}; done
	@set -e; for pair in $(LINKS); do ln -sfn $${pair%:*} '$(INSTALLED)'/$${pair#*:}; done

uninstall:
	@set -e; made=$$([ ! -f '$(MADE_FOLDERS)' ] || sort -ru '$(MADE_FOLDERS)'); \
	rm -rf '$(OWN)' '$(MANUAL)' $(addprefix '$(INSTALLED)'/,$(PLACES)); \
	for folder in $$made; do \
	    [ ! -d '$(INSTALLED)'/$$folder ] || rmdir --ignore-fail-on-non-empty '$(INSTALLED)'/$$folder; done
