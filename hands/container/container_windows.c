#include "hands/windows/windows.h"

#include <event2/util.h>

#include "common/os/confine.h"
#include "common/os/file.h"
#include "hands/container/container.h"

/* The token is asked, rather than a host tried: the proof sends nothing anywhere. */
static bool lacks_network(void)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(handle) os_handle token = token_of(GetCurrentProcess(), TOKEN_QUERY);
	const TOKEN_GROUPS *held = self_is_contained() ? token_field(token, TokenCapabilities, &arena) : NULL;

	if (!held)
		return false;
	for (const SID_AND_ATTRIBUTES *each = held->Groups; each < held->Groups + held->GroupCount; each++)
		if (IsWellKnownSid(each->Sid, WinCapabilityInternetClientSid) ||
		    IsWellKnownSid(each->Sid, WinCapabilityInternetClientServerSid) ||
		    IsWellKnownSid(each->Sid, WinCapabilityPrivateNetworkClientServerSid))
			return false;
	return true;
}

/* A denial means something only where the same action succeeds in the granted folder. */
bool container_probe(const char *canary, const char *folder, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf packed = {0};
	const char *control = arena_format(&arena, "%s/%lu", folder, GetCurrentProcessId());
	struct attempts attempts = confine_probe(&(struct self_limits){.network = SELF_NETWORK_HANDED}, canary, &arena);
	struct findings report = {0};

	if (!file_replace_unsynced(control, bytes_of(""), err) || !file_remove(control, err))
		return false;
	FOR_EACH (attempt, attempts)
		if (!str_eq(attempt->what, "start a program"))
			*LIST_PUSH(&arena, report.findings) =
			        (struct finding){"command", attempt->what, attempt->denied};
	*LIST_PUSH(&arena, report.findings) = (struct finding){"command", "hold a network capability", lacks_network()};
	message_pack(MSG_OF(findings, &report), &packed);
	return handle_write(os_stdio(OS_STDOUT), buf_bytes(&packed), err);
}

bool container_test_scanner(struct err *err)
{
	/* In pieces, or this program would be taken for the sample. */
	OWNED(mem) char *sample = xformat("AMSI Test %s: 7e72c3ce-861b-%d-8740-0ac1484c1386", "Sample", 4339);
	struct scanner *scanner = scanner_new();
	enum screening screening = scanner_scan_text(scanner, sample, "AMSI's test string", err);

	scanner_free(scanner);
	if (screening == SCREENING_PASSED)
		err_set(err, ERR_UNAVAILABLE, "the antivirus let AMSI's test string pass, so its answers mean little");
	return screening == SCREENING_DETECTED;
}

bool container_test_loopback(struct err *err)
{
	evutil_socket_t pair[2];

	if (evutil_socketpair(AF_INET, SOCK_STREAM, 0, pair) != 0)
		return err_system(err, "an AppContainer cannot connect to itself, so a local model is out of reach");
	evutil_closesocket(pair[0]);
	evutil_closesocket(pair[1]);
	return true;
}

bool container_test_devices(struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(handle)
	os_handle null = path_open("NUL", GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING, 0),
	          folder = path_open(".", FILE_READ_ATTRIBUTES, OPEN_EXISTING, 0);
	bool has_null = null != NO_HANDLE, has_names = path_of_handle(folder, &arena);

	return (has_null && has_names) ||
	       err_set(err, ERR_DENIED, "a confined command is denied %s%s%s", has_null ? "" : "NUL",
	               has_null || has_names ? "" : " and ", has_names ? "" : "the final path of a file");
}

bool container_withdraw(struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(handle) os_handle lock = NO_HANDLE;
	struct paths paths;

	if (!paths_find(&paths, os_environment(), &arena, err))
		return false;
	if (!file_lock(paths.lock, false, &lock, err) && err->code != ERR_NOT_FOUND)
		return err_context(err, "stop waldo first");

	struct ledger *ledger = ledger_open(&paths);
	bool withdrawn = ledger_withdraw(ledger, err);

	ledger_close(ledger);
	return withdrawn;
}
