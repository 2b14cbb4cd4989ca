# The everyday tasks.

.PHONY: tasks

tasks: all ## score the configured model on fifty tasks; SCRIPTED=1, or no model, plays their solutions; T=word picks some
	@$(if $(SCRIPTED),echo '{}',$(PYTHON) tests/tasks/configured.py $(BUILD)/bin/waldo) | \
		$(UNPRIVILEGED) env PYTHONPATH=tests $(PYTHON) -m tasks $(T)
