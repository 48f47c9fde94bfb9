$(BUILD)/simulated/libdisguised-pocl.so: $(BUILD)/obj/tests/labeler/disguised_driver.o $(BUILD)/obj/core.a
	@mkdir -p $(@D) && $(LINK) -shared -o $@ $^ $(BASE_LIBS)

unit: $(BUILD)/simulated/libdisguised-pocl.so
