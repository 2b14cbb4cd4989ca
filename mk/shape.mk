# The shape of the tree: how much each program trusts, and which way the includes point.

DECIDING := hands/authority hands/policy hands/command rules

.PHONY: sizes includes

sizes: all ## lines of C that each program links; T=waldo-hands lists that one's files
	@$(PYTHON) scripts/sizes.py --programs $(PROGRAMS) --archives $(ARCHIVES) --deciding $(DECIDING) \
		--product $(FOLDERS) packaging $(T:%=--files-of %)

includes: ## check that includes point one way, with no cycle between folders
	@$(PYTHON) scripts/includes.py $(FOLDERS)

lint: includes
