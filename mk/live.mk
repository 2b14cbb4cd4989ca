# Tests against real model servers.

.PHONY: test-live

test-live: test-deps all ## run a task on llama-server and Ollama with a real small model (a download of 1.2 GB)
	@live=$$(tests/live/setup.sh) && WALDO_TEST_LIVE=$$live $(UNPRIVILEGED) $(PYTHON) -m pytest --timeout=900 tests/live $(T)
