# The Windows programs' resources, and the zip and MSI that hold them.

WINDOWS_RELEASE = $(shell sed -n 's/.*WALDO_RELEASE "\(.*\)"/\1/p' common/base.h)

.PHONY: dist-windows check-windows-reproducible

dist-windows: windows ## the zip and MSI, into build/dist; signed if WINDOWS_CERTIFICATE names a PKCS#12 file
	@packaging/windows/dist.sh $(WINDOWS_RELEASE) build/windows/bin build/dist

check-windows-reproducible: windows ## build again in another folder, and compare the executables
	+@packaging/windows/reproduce.sh

ifeq ($(OS_LAYER),windows)
$(BUILD)/resources/%.o: packaging/windows/waldo.rc.in packaging/windows/waldo.manifest common/base.h
	@mkdir -p $(@D)
	$(Q)sed -e 's/@NAME@/$*/' -e 's/@RELEASE@/$(WINDOWS_RELEASE)/' -e "s/@NUMBERS@/$$(echo $(WINDOWS_RELEASE) | tr . ,)/" \
		$< >$(@:.o=.rc)
	$(Q)$(WINDOWS_HOST)-windres --preprocessor=$(WINDOWS_HOST)-cpp-win32 --preprocessor-arg=-DRC_INVOKED $(@:.o=.rc) $@

$(PROGRAMS): $(BUILD)/bin/%.exe: $(BUILD)/resources/%.o
$(BUILD)/bin/waldow.exe: LINK_AS := -Wl,--subsystem,windows

$(BUILD)/bin/THIRD-PARTY-NOTICES.txt: packaging/windows/notices.sh $(wildcard $(WINDOWS_PREFIX)/share/*/source)
	@mkdir -p $(@D)
	$(Q)$< $(WINDOWS_PREFIX) >$(BUILD)/notices && mv $(BUILD)/notices $@

$(BUILD)/bin/xdiff-source.tar.gz: $(WINDOWS_PREFIX)/share/xdiff/xdiff-source.tar.gz
	@mkdir -p $(@D)
	$(Q)cp $< $@

all: $(addprefix $(BUILD)/bin/,THIRD-PARTY-NOTICES.txt xdiff-source.tar.gz)
endif

# Two builds in one folder must not run at once.
windows-tests: windows
