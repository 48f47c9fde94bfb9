$(BUILD)/graph-speed: $(BUILD)/obj/tests/bench/graph_speed.o $(BUILD)/obj/core.a
	@$(LINK) -o $@ $^ $(MAIN_LIBS)
