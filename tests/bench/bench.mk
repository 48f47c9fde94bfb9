# BENCH holds options for commands.py.
.PHONY: bench
bench: all $(BUILD)/big-dataset $(BUILD)/query
	@$(PYTHON) tests/bench/commands.py $(BUILD) $(LLVM_BIN)/clang $(BENCH)
