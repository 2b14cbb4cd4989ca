# Tests against real model servers.

.PHONY: test-live live-tasks

test-live: test-deps all ## run a task on llama-server and Ollama with a real small model (a download of 7 GB)
	@live=$$(tests/live/setup.sh) && WALDO_TEST_LIVE=$$live $(UNPRIVILEGED) $(PYTHON) -m pytest --timeout=900 tests/live $(T)

live-tasks: all ## score that model on the held-out tasks; T as for `tasks`; SCORED=folder scores another build
	@live=$$(tests/live/setup.sh) && WALDO_TEST_LIVE=$$live WALDO_BIN=$(or $(SCORED),$(BUILD)/bin) scripts/unprivileged.sh \
		env PYTHONPATH=tests $(PYTHON) -m live.score $(or $(T),--basics held-out)
