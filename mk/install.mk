# The manual, installing, and the Linux packages. The programs find each other beside themselves, so they share
# a folder; only waldo is on the PATH.

.PHONY: reference lint-reference install uninstall dist test-packages

# A bare relative PREFIX is mostly a mistake: make reads '$HOME/.local' as OME/.local.
whole-path = $(if $(filter-out /%,$(firstword $1)),$(CURDIR)/$1,$1)
checked-prefix = $(if $(filter-out /% $(if $(DESTDIR),,. .. ./% ../%),$(firstword $1)),$(error \
	PREFIX is "$1"; give a whole path, or one that starts with ~/$(if $(DESTDIR),, or ./)),$1)

# Quoted for the shell.
ROOT = '$(subst ','\'',$(call whole-path,$(call expand-home,$(DESTDIR))$(call checked-prefix,$(call expand-home,$(PREFIX)))))'
MANUAL := $(addprefix $(BUILD)/manual/waldo.,1 5 bash zsh fish)
MANUAL_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard packaging/manual/*.c))
ZSH_FOLDER ?= site-functions

# The last commit's time, so that two builds of it are the same.
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || stat -c %Y Makefile)

$(BUILD)/manual/write: $(MANUAL_OBJECTS) $(BUILD)/lib/cli.a $(BUILD)/lib/client.a $(BUILD)/lib/rules.a $(SHARED)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

-include $(MANUAL_OBJECTS:.o=.d)

$(filter %.1 %.5,$(MANUAL)): $(BUILD)/manual/write
	$(Q)$< $(@F) >$@.scd && SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) scdoc <$@.scd >$@.new && mv $@.new $@

$(filter %sh,$(MANUAL)) $(BUILD)/manual/tables.json: $(BUILD)/manual/write
	$(Q)$< $(@F) >$@.new && mv $@.new $@

# The page is committed, so that it can be read without a build. It takes no time to make, so it is made each time.
write-reference = PYTHONUTF8=1 $(PYTHON) -B packaging/manual/reference/write.py $< >$(BUILD)/manual/$@.md

reference: $(BUILD)/manual/tables.json ## rewrite docs/reference.md from the tables in the code
	$(Q)$(write-reference) && cp $(BUILD)/manual/$@.md docs/reference.md

lint-reference: $(BUILD)/manual/tables.json
	$(Q)$(write-reference)
	@diff -U0 docs/reference.md $(BUILD)/manual/$@.md || { \
		echo 'docs/reference.md is out of date: run `make reference`.'; \
		echo 'To change its prose, edit packaging/manual/reference/template.md.'; exit 1; } >&2

lint: lint-reference

install: all $(MANUAL) ## install under PREFIX (default /usr/local), inside DESTDIR if that is set
	$(Q)install -D -t $(ROOT)/lib/waldo $(PROGRAMS)
	$(Q)install -d $(ROOT)/bin && ln -sfn ../lib/waldo/waldo $(ROOT)/bin/waldo
	$(Q)install -D -m 644 -t $(ROOT)/share/doc/waldo README.md
	$(Q)install -D -m 644 -t $(ROOT)/share/doc/waldo/docs docs/*.md
	$(Q)install -D -m 644 -t $(ROOT)/share/doc/waldo/docs/images docs/images/*
	$(Q)install -D -m 644 -t $(ROOT)/share/doc/waldo/rules/data rules/data/*.txt
	$(Q)install -D -m 644 -t $(ROOT)/share/man/man1 $(BUILD)/manual/waldo.1
	$(Q)install -D -m 644 -t $(ROOT)/share/man/man5 $(BUILD)/manual/waldo.5
	$(Q)install -D -m 644 $(BUILD)/manual/waldo.bash $(ROOT)/share/bash-completion/completions/waldo
	$(Q)install -D -m 644 $(BUILD)/manual/waldo.zsh $(ROOT)/share/zsh/$(ZSH_FOLDER)/_waldo
	$(Q)install -D -m 644 -t $(ROOT)/share/fish/vendor_completions.d $(BUILD)/manual/waldo.fish
	@printf '  installed %s\n' $(ROOT)/bin/waldo

uninstall: ## remove what install put there; stored data stays
	cd $(ROOT) && rm -rf bin/waldo lib/waldo share/doc/waldo share/man/man1/waldo.1 share/man/man5/waldo.5 \
		share/bash-completion/completions/waldo share/zsh/$(ZSH_FOLDER)/_waldo share/fish/vendor_completions.d/waldo.fish

# The package is the same objects, linked against the distribution's shared libraries. No Linux build links libgit2
# statically, so none holds its code, which is under the GPL with a linking exception and the LGPL.
dist: all $(MANUAL) ## a .deb, a source tarball and their checksums, in build/dist
	@rm -rf $(BUILD)/deb && mkdir -p $(BUILD)/deb && ln -s ../obj ../lib ../manual $(BUILD)/deb
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/deb STATIC= DESTDIR=$(BUILD)/deb/root PREFIX=/usr \
		ZSH_FOLDER=vendor-completions install
	@SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) packaging/deb/pack.sh $(BUILD)/deb build/dist

test-packages: dist ## build the packages twice, and use each as a user would
	@$(UNPRIVILEGED) $(PYTHON) -m pytest tests/packaging
