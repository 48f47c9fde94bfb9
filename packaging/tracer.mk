# The interpreter writes a register as two words. Reading them back as one vector stalls the
# processor, which then takes nearly twice as long.
$(BUILD)/obj/analysis/trace/%.o: override CFLAGS += -fno-tree-slp-vectorize
