# Each folder of ARCHIVES becomes an archive. A program is one main.c and what that pulls in from the archives that
# its row names, so it loads only the libraries that it calls. A file in a data/ folder is embedded as the string
# <its path, with _ for each / . and ->, and so is one that is made below $(BUILD)/made.

PACKAGES := libsodium msgpack libcurl jansson libevent libseccomp sqlite3 inih libutf8proc libpcre2-8 \
	libxml-2.0 md4c libgit2

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef \
	-Wimplicit-fallthrough -Wno-missing-field-initializers $(WERROR)
HARDENING ?= -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -fstack-protector-strong -fstack-clash-protection -fPIE
OS_CFLAGS ?= -D_GNU_SOURCE $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null))
OS_LDFLAGS ?= -pie -pthread -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed

# Loading a shared library costs about as much as running a command, so the small ones are linked in.
# STATIC= links them all dynamically, as a distribution wants.
STATIC ?= sodium msgpackc jansson event_core event_extra seccomp inih utf8proc pcre2-8 sqlite3
library = $(if $(filter $(1:-l%=%),$(STATIC)),$(or $(filter /%,$(shell $(CC) -print-file-name=lib$(1:-l%=%).a 2>/dev/null)),$1),$1)
ifeq ($(origin LIBS),undefined)
LIBS := $(foreach flag,-levent_extra -levent_core $(shell pkg-config --libs $(filter-out libevent,$(PACKAGES)) 2>/dev/null) \
	-lwslay -lm,$(call library,$(flag)))
endif

ALL_CFLAGS := -std=gnu17 -I. $(OS_CFLAGS) $(WARNINGS) $(HARDENING) -ffunction-sections -fdata-sections \
	-ffile-prefix-map=$(CURDIR)=. $(CPPFLAGS) $(CFLAGS) $(EXTRA_CFLAGS)
ALL_LDFLAGS := $(OS_LDFLAGS) -Wl,--gc-sections $(CFLAGS) $(EXTRA_CFLAGS) $(LDFLAGS)

FOLDERS := common proto rules journal client hands warden confined brain cli web scheduler
INNER := $(patsubst %/main.c,%,$(wildcard hands/*/main.c confined/*/main.c)) hands/windows
ARCHIVES := $(filter-out confined,$(FOLDERS)) $(INNER)
OTHER_OS := $(if $(filter linux,$(OS_LAYER)),windows,linux)
SOURCES := $(sort $(shell find $(wildcard $(FOLDERS)) -name '*.c' ! -name '*_$(OTHER_OS).c'))
DATA := $(sort $(shell find $(wildcard $(FOLDERS)) -path '*/data/*' -type f)) web/data/app.js
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o) $(DATA:%=$(BUILD)/obj/%.data.o)
SHARED := $(BUILD)/lib/proto.a $(BUILD)/lib/common.a

Q := $(if $(V),,@)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

define embed
@mkdir -p $(@D)
$(Q){ echo 'const char $(subst -,_,$(subst .,_,$(subst /,_,$*)))[] = {'; \
	od -An -v -td1 $< | sed -E 's/(-?[0-9]+)/\1,/g'; echo '0};'; } | $(CC) $(ALL_CFLAGS) -w -xc -c -o $@ -
endef

$(BUILD)/obj/%.data.o: %
	$(embed)

$(BUILD)/obj/%.data.o: $(BUILD)/made/%
	$(embed)

define archive
$(BUILD)/lib/$1.a: $(filter-out %/main.o $(foreach inner,$(filter $1/%,$(INNER)),$(BUILD)/obj/$(inner)/%),$(filter $(BUILD)/obj/$1/%,$(OBJECTS)))
	@mkdir -p $$(@D)
	$(Q)rm -f $$@ && $(AR) qcsD $$@ $$^
endef
$(foreach folder,$(ARCHIVES),$(eval $(call archive,$(folder))))

# $(call program,NAME,FILE OF ITS main,ARCHIVES), for each row of common/programs.def.
define program
PROGRAMS += $(BUILD)/bin/$1$(EXE)
$(BUILD)/bin/$1$(EXE): $(BUILD)/obj/$(2:.c=.o) $(3:%=$(BUILD)/lib/%.a) $(SHARED)
	@mkdir -p $$(@D)
	@echo "  link $$@"
	$(Q)$(CC) $(ALL_LDFLAGS) $$(LINK_AS) -o $$@ $$+ $$(LIBS)
endef
$(eval $(shell sed -nE 's/^PROGRAM."(.*)", *(any|$(OS_LAYER)), *"(.*)", *"(.*)".$$/$$(eval $$(call program,\1,\3,\4))/p' \
	common/programs.def))

# It is confined before it needs libgit2, and could not load it then as waldo-tool does.
$(BUILD)/bin/waldo-journal: LINK_AS := -Wl,--push-state,--no-as-needed $(filter -L%,$(LIBS)) -lgit2 -Wl,--pop-state

all: $(PROGRAMS)

-include $(OBJECTS:.o=.d)
