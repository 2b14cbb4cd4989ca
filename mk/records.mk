# The audit benchmark's writer. It lies below bin/ so that it travels with the programs under test.

bench: $(BUILD)/bin/bench/audit_fill

$(BUILD)/bin/bench/audit_fill: $(BUILD)/obj/tests/bench/audit_fill.o $(BUILD)/lib/hands.a $(BUILD)/lib/rules.a $(SHARED)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

-include $(BUILD)/obj/tests/bench/audit_fill.d
