EXE := .exe
HARDENING := -D_FORTIFY_SOURCE=2 -fstack-protector-strong
OS_CFLAGS := -D_WIN32_WINNT=0x0A00 -DNTDDI_VERSION=0x0A000006 -DWIN32_LEAN_AND_MEAN -DNOGDI -D__USE_MINGW_ANSI_STDIO=1 \
	-isystem $(WINDOWS_PREFIX)/include -isystem $(WINDOWS_PREFIX)/include/libxml2 \
	-DCURL_STATICLIB -DSODIUM_STATIC -DPCRE2_STATIC -DUTF8PROC_STATIC -DLIBXML_STATIC
OS_LDFLAGS := -static -fstack-protector-strong -L$(WINDOWS_PREFIX)/lib \
	-Wl,--no-insert-timestamp,--dynamicbase,--high-entropy-va,--nxcompat,--stack,8388608
LIBS := -lcurl -lsodium -lmsgpackc -ljansson -lsqlite3 -linih -lutf8proc -lpcre2-8 -lmd4c -lwslay -lxml2 -lxdiff \
	-levent_extra -levent_core -lws2_32 -lcrypt32 -lbcrypt -liphlpapi -lshell32 -lole32 -loleaut32 -luuid -luserenv -lntdll
