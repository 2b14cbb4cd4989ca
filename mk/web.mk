# What the web server alone links, the script of its page, and the checks of that.

ifeq ($(OS_LAYER),linux)
LIBS += -lmd
endif

# Where markdown-it and prismjs are. Without Debian's packages, `npm install` them and name that node_modules.
PAGE_LIBRARIES ?= /usr/share/nodejs

$(BUILD)/made/web/data/app.js: $(wildcard web/page/*.js)
	$(Q)NODE_PATH=$(PAGE_LIBRARIES) esbuild web/page/app.js --bundle --minify --format=esm --target=es2022 \
		--log-level=warning --alias:punycode=./web/page/punycode.js --outfile=$@

PAGE_TOOLS = $(WALDO_CACHE)/web/node_modules/.bin

.PHONY: lint-page format-page

lint: lint-page
format: format-page

lint-page:
	@$(PAGE_TOOLS)/tsc --project web/page
	@cd web && $(PAGE_TOOLS)/biome check --error-on-warnings --colors=off

format-page:
	@cd web && $(PAGE_TOOLS)/biome check --write --linter-enabled=false >/dev/null
