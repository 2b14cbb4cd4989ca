# The web server, and the type check of its page.

ifeq ($(OS_LAYER),linux)
LIBS += -lmd
endif

$(eval $(call program,waldo-web,cli/web))
all: $(BUILD)/bin/waldo-web$(EXE)

.PHONY: lint-page

lint: lint-page

lint-page:
	@$(WALDO_CACHE)/web/node_modules/.bin/tsc --allowJs --checkJs --noEmit --strict --noUnusedLocals --noUnusedParameters \
		--target es2022 --module es2022 --lib es2022,dom,dom.iterable cli/web/data/app.js
