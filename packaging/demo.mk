# The main job on the built-in suite. A second run measures only what is new.
DEMO := $(BUILD)/demo

demo: setup-demo
	@$(MAKE) all
	@mkdir -p $(DEMO)
	$(BUILD)/kernelmill harvest -o $(DEMO)/demo.h5
	$(BUILD)/kernelmill label $(DEMO)/demo.h5
	$(BUILD)/kernelmill eval $(DEMO)/demo.h5 --model static,blind,grewe,boosted
	$(BUILD)/kernelmill report $(DEMO)/demo.h5 -o $(DEMO)/report.html
	@echo "The report is $(abspath $(DEMO))/report.html"
