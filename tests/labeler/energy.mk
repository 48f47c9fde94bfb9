# In a folder of its own, where the program never looks for a library.
$(BUILD)/simulated/libnvidia-ml.so.1: $(BUILD)/obj/tests/labeler/simulated_nvml.o
	@mkdir -p $(@D) && $(LINK) -shared -Wl,-soname,$(@F) -o $@ $^

$(BUILD)/test-labeler-meters: | $(BUILD)/simulated/libnvidia-ml.so.1
