# What sudo or UAC runs for a command that the user approved as admin.
$(eval $(call program,waldo-admin,hands/sandbox/admin))
all: $(BUILD)/bin/waldo-admin$(EXE)
