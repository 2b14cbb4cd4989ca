# What the web server alone links, and the type check of its page.

ifeq ($(OS_LAYER),linux)
LIBS += -lmd
endif

.PHONY: lint-page

lint: lint-page

lint-page:
	@$(WALDO_CACHE)/web/node_modules/.bin/tsc --allowJs --checkJs --noEmit --strict --noUnusedLocals --noUnusedParameters \
		--target es2022 --module es2022 --lib es2022,dom,dom.iterable web/data/app.js
