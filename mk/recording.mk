.PHONY: recording

recording: all ## make the README's recording anew, from the real program
	@printf '%s\n' tmux python3-pil fonts-dejavu-core >$(BUILD)/recording.packages
	@scripts/install-packages.sh $(BUILD)/recording.packages
	@$(UNPRIVILEGED) env PYTHONPATH=tests $(PYTHON) scripts/recording.py >$(BUILD)/recording.gif
	@mv $(BUILD)/recording.gif docs/images/recording.gif
