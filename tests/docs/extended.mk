# For test_extending.py: the program, with the C files in EXTENSIONS before the archive's.
ifdef EXTENSIONS
$(EXTENSIONS)/kernelmill: $(call objects,$(CLI)) $(BUILD)/obj/core.a
	@$(LINK) $(PREPROCESS) $(WARNINGS) -Werror -o $@ $(EXTENSIONS)/*.c $^ $(MAIN_LIBS)
endif
