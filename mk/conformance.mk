# MCP's conformance suite. The usual tests run a part of it.

.PHONY: test-conformance

test-conformance: test-deps ## every scenario of MCP's conformance suite that applies, as client and as server
	@WALDO_TEST_CONFORMANCE=all $(SUBMAKE) system T='$(wildcard tests/system/test_conformance_*.py) $(T)'
