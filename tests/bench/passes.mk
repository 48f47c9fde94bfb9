$(BUILD)/pass-steps: $(BUILD)/obj/tests/bench/pass_steps.o $(BUILD)/obj/core.a
	@$(LINK) -o $@ $^ $(MAIN_LIBS)
