$(BUILD)/ir-counts: $(BUILD)/obj/tests/bench/ir_counts.o $(BUILD)/obj/core.a
	@$(LINK) -o $@ $^ $(MAIN_LIBS)
