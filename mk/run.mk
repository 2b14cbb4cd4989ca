.PHONY: run

run: deps ## build, and start waldo on whatever model is at hand; PROMPT='...' runs one task
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@scripts/run.sh $(BUILD)/bin/waldo
