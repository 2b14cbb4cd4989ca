# `make help` lists the targets.

PREFIX ?= /usr/local
BUILD ?= build
OS_LAYER ?= linux
MAKEFLAGS += --no-builtin-rules

.PHONY: all help clean
all: ## build the programs into build/bin

-include mk/$(OS_LAYER)-flags.inc
include mk/build.mk
include $(filter-out mk/build.mk,$(wildcard mk/*.mk))

help: ## list the targets
	@grep -hE '^[a-z_.-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | sort | expand -t 24

clean: ## remove all that was built
	rm -rf build compile_commands.json
