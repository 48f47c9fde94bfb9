$(BUILD)/represent: $(BUILD)/obj/tests/bench/represent.o $(BUILD)/obj/core.a
	@$(LINK) -o $@ $^ $(MAIN_LIBS)
