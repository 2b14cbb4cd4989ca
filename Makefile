# `make help` lists the targets.

PREFIX ?= /usr/local
BUILD ?= build
OS_LAYER ?= linux
MAKEFLAGS += --no-builtin-rules

# $(call expand-home,PATH). Some shells leave the ~ of PREFIX=~/x alone, and in quotes it would name a folder "~".
# Make's wildcard knows ~ and ~user.
space := $() $()
first-name = $(firstword $(subst /, ,$(subst $(space),|,$1)))
home-named = $(if $(filter /%,$(wildcard $1)),$(wildcard $1),$(error $1 names no home folder; give the whole path))
expand-home = $(if $(filter ~%,$(firstword $1)),$(subst |$(first-name),$(call home-named,$(first-name)),|$1),$1)

override BUILD := $(call expand-home,$(BUILD))
ifneq ($(words $(BUILD)),1)
$(error BUILD must be a path with no space in it)
endif

.PHONY: all help clean
all: ## build the programs into build/bin

-include mk/$(OS_LAYER)-flags.inc
include mk/build.mk
include $(filter-out mk/build.mk,$(wildcard mk/*.mk))

help: ## list the targets
	@grep -hE '^[a-z_.-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | sort | expand -t 24

clean: ## remove all that was built
	rm -rf build compile_commands.json
