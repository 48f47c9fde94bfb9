# The installed library takes its environments for pass order from the archive.
$(BUILD)/$(SONAME): private LINK += -Wl,-u,kernelmill_env_open
