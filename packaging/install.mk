# The program finds its parts beside its real path, so PREFIX/bin holds only a link.
INSTALLED = $(DESTDIR)$(PREFIX)

install: all
	install -d '$(INSTALLED)/bin' '$(INSTALLED)/lib/kernelmill' '$(INSTALLED)/share/doc/kernelmill'
	install -m 755 $(addprefix $(BUILD)/,$(PARTS) $(HOSTED)) '$(INSTALLED)/lib/kernelmill'
	rm -rf '$(INSTALLED)/lib/kernelmill/suites' '$(INSTALLED)/share/doc/kernelmill/docs'
	cp -R suites '$(INSTALLED)/lib/kernelmill'
	cp -R $(wildcard README.md LICENSE docs) '$(INSTALLED)/share/doc/kernelmill'
	chmod -R a+rX '$(INSTALLED)/lib/kernelmill' '$(INSTALLED)/share/doc/kernelmill'
	ln -sfn ../lib/kernelmill/kernelmill '$(INSTALLED)/bin/kernelmill'

uninstall:
	rm -rf '$(INSTALLED)/bin/kernelmill' '$(INSTALLED)/lib/kernelmill' \
	    '$(INSTALLED)/share/doc/kernelmill'
