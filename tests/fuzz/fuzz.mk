# `make fuzz` runs libFuzzer on each target; docs/limits.md describes it.
FUZZ_SECONDS ?= 60
FUZZ_CC ?= $(LLVM_BIN)/clang
FUZZED := $(call objects,$(filter-out %/main.c tests/fuzz/test_%,$(wildcard tests/fuzz/*.c)) \
    analysis/ir/lexeme.c analysis/lower/directives.c)

$(BUILD)/fuzzer: $(call objects,tests/fuzz/main.c) $(FUZZED) $(BUILD)/obj/core.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(MAIN_LIBS)

.PHONY: fuzz fuzzer
fuzzer:
	@$(MAKE) BUILD=$(BUILD)/fuzz CC='$(FUZZ_CC)' WARNINGS=-w \
	    CFLAGS='$(SANITIZERS) -fsanitize=fuzzer-no-link' $(BUILD)/fuzz/fuzzer

fuzz: all fuzzer
	@$(PYTHON) tests/fuzz/run.py $(BUILD) $(FUZZ_SECONDS) $(FUZZ_TARGETS)

# The targets must stand before the archive that they draw on.
$(BUILD)/test-fuzz-seeds: private LINK += $(FUZZED)
$(BUILD)/obj/tests/fuzz/test_seeds.o: $(FUZZED)
