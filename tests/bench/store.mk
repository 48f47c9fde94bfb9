$(BUILD)/big-dataset: $(BUILD)/obj/tests/bench/big_dataset.o $(BUILD)/obj/core.a
	@$(LINK) -o $@ $^ $(MAIN_LIBS)
