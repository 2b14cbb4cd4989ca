/* Named pipes. Their names are one namespace for all users, so both ends check whose the other is. */
#include "common/os/win32.h"

#include <sddl.h>

#define BUFFER_SIZE (64 * KIB)
#define BUSY_WAIT_MS 5000
#define RETRY_MS 100

/* Reading and writing, without FILE_CREATE_PIPE_INSTANCE, which GENERIC_WRITE would include. */
#define CLIENT_ACCESS (FILE_GENERIC_READ | FILE_WRITE_DATA | FILE_WRITE_ATTRIBUTES)

struct listener {
	wchar_t *name;
	char *container;
	void *descriptor;
	os_handle instance; /* the one that awaits a client */
	OVERLAPPED state;
	bool connecting;
	struct waiter *waiter;
	struct timer *retry;
	accept_fn *accepted;
	void *arg;
};

static void *descriptor_for(const char *container)
{
	OWNED(arena) struct arena arena = {0};
	const char *user = own_user(&arena);

	/* An AppContainer runs at low integrity. */
	OWNED(mem)
	char *sddl = container ? xformat("O:%sD:P(A;;FA;;;%s)(A;;0x%lx;;;%s)S:(ML;;NW;;;LW)", user, user,
	                                 (unsigned long)CLIENT_ACCESS, container)
	                       : xformat("O:%sD:P(A;;FA;;;%s)", user, user);
	void *descriptor = NULL;

	ConvertStringSecurityDescriptorToSecurityDescriptorA(sddl, SDDL_REVISION_1, &descriptor, NULL);
	return descriptor;
}

static os_handle make_instance(const wchar_t *name, void *descriptor, DWORD mode, DWORD instances)
{
	SECURITY_ATTRIBUTES attributes = {sizeof(attributes), descriptor};

	if (!descriptor)
		return NO_HANDLE;
	return portable(CreateNamedPipeW(name, mode | FILE_FLAG_OVERLAPPED, PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS,
	                                 instances, BUFFER_SIZE, BUFFER_SIZE, 0, &attributes));
}

/* The server may learn who we are, but not act as us. */
static os_handle open_pipe(const wchar_t *name, DWORD access, bool overlapped)
{
	return portable(CreateFileW(
	        name, access, 0, NULL, OPEN_EXISTING,
	        SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION | (overlapped ? FILE_FLAG_OVERLAPPED : 0), NULL));
}

/* A confined command is the user's too, so the AppContainer is asked as well: none, or else the one named. */
static bool token_is_ours(os_handle token, const char *container)
{
	OWNED(arena) struct arena arena = {0};
	const char *found = token_container(token, &arena);

	return str_eq(token_user(token, &arena), own_user(&arena)) && (!found || str_eq(found, container));
}

/* An elevated server would run the client's commands as an administrator, past UAC. */
static bool outranks(os_handle server, os_handle client)
{
	return token_is_elevated(server) && !token_is_elevated(client);
}

static bool client_is_welcome(ULONG pid, const char *container)
{
	OWNED(handle) os_handle own = token_of(GetCurrentProcess(), TOKEN_QUERY), client = token_of_pid(pid);

	return token_is_ours(client, container) && (container || !outranks(own, client));
}

static void await_client(void *arg)
{
	struct listener *listener = arg;

	if (listener->instance == NO_HANDLE)
		listener->instance = make_instance(listener->name, listener->descriptor, PIPE_ACCESS_DUPLEX,
		                                   PIPE_UNLIMITED_INSTANCES);
	if (listener->instance == NO_HANDLE) {
		timer_set(listener->retry, RETRY_MS);
		return;
	}

	/* Any other outcome means that a client came before we asked. */
	listener->connecting =
	        !ConnectNamedPipe(native(listener->instance), &listener->state) && GetLastError() == ERROR_IO_PENDING;
	if (!listener->connecting)
		SetEvent(listener->state.hEvent);
}

static void on_client(void *arg)
{
	struct listener *listener = arg;
	os_handle channel = listener->instance;
	ULONG pid;

	if (channel == NO_HANDLE || (listener->connecting && !HasOverlappedIoCompleted(&listener->state)))
		return;

	/* The next instance comes first, so that the name is never free for another to take. */
	listener->instance = NO_HANDLE;
	listener->connecting = false;
	await_client(listener);
	if (GetNamedPipeClientProcessId(native(channel), &pid) && client_is_welcome(pid, listener->container))
		listener->accepted(listener->arg, channel, pid);
	else
		handle_release(&channel);
}

struct listener *ipc_listen_contained(struct loop *loop, const char *path, const char *container, accept_fn *accepted,
                                      void *arg, struct err *err)
{
	struct listener *listener = xalloc(sizeof(*listener));

	*listener = (struct listener){wide(path), container ? xstrdup(container) : NULL, descriptor_for(container),
	                              .accepted = accepted, .arg = arg};
	listener->state.hEvent = xchecked(CreateEventW(NULL, FALSE, FALSE, NULL));
	listener->instance =
	        make_instance(listener->name, listener->descriptor, PIPE_ACCESS_DUPLEX | FILE_FLAG_FIRST_PIPE_INSTANCE,
	                      PIPE_UNLIMITED_INSTANCES);
	if (listener->instance == NO_HANDLE) {
		err_system(err, "cannot listen on %s", path);
		listener_free(listener);
		return NULL;
	}
	listener->waiter = waiter_new(loop, listener->state.hEvent, false, on_client, listener);
	listener->retry = timer_new(loop, await_client, listener);
	await_client(listener);
	return listener;
}

struct listener *ipc_listen(struct loop *loop, const char *path, accept_fn *accepted, void *arg, struct err *err)
{
	return ipc_listen_contained(loop, path, NULL, accepted, arg, err);
}

void listener_free(struct listener *listener)
{
	if (!listener)
		return;
	waiter_free(listener->waiter);
	timer_free(listener->retry);
	if (listener->connecting)
		overlapped_abandon(listener->instance, &listener->state);
	handle_release(&listener->instance);
	CloseHandle(listener->state.hEvent);
	LocalFree(listener->descriptor);
	free(listener->container);
	free(listener->name);
	free(listener);
}

/* The pipe's process ID is that of its maker, which may have gone and left the number to another.
 * Its owner cannot be forged but by an administrator, and is all that an AppContainer can learn. */
static bool check_server(os_handle channel, const char *path, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct access_list list;
	ULONG pid;

	if (!access_read(channel, SE_KERNEL_OBJECT, &arena, &list) || !str_eq(list.owner, own_user(&arena)))
		return err_set(err, ERR_DENIED, "%s belongs to another user", path);
	if (self_is_contained())
		return true;

	OWNED(handle)
	os_handle own = token_of(GetCurrentProcess(), TOKEN_QUERY),
	          server = GetNamedPipeServerProcessId(native(channel), &pid) ? token_of_pid(pid) : NO_HANDLE;

	if (server == NO_HANDLE)
		return err_set(
		        err, GetLastError() == ERROR_ACCESS_DENIED ? ERR_DENIED : ERR_UNAVAILABLE,
		        "cannot examine the process behind %s; if it was started as an administrator, stop it as one",
		        path);
	if (outranks(server, own))
		return err_set(err, ERR_DENIED, "waldo was started as an administrator; run `waldo stop` as one");
	return token_is_ours(server, NULL) || err_set(err, ERR_DENIED, "%s is held by a confined process", path);
}

bool ipc_connect(const char *path, os_handle *channel, struct err *err)
{
	OWNED(mem) wchar_t *name = wide(path);

	do
		*channel = open_pipe(name, CLIENT_ACCESS, true);
	while (*channel == NO_HANDLE && GetLastError() == ERROR_PIPE_BUSY && WaitNamedPipeW(name, BUSY_WAIT_MS));
	if (*channel == NO_HANDLE) {
		err_system(err, "cannot connect to %s", path);
		if (err->code == ERR_NOT_FOUND)
			err->code = ERR_UNAVAILABLE;
		return false;
	}
	if (check_server(*channel, path, err))
		return true;
	handle_release(channel);
	return false;
}

/* CreatePipe's cannot be overlapped, so this is a named one, with one instance and a name that nobody knows. */
bool pipe_make(enum pipe_flow flow, bool theirs_overlapped, os_handle *ours, os_handle *theirs, struct err *err)
{
	static const DWORD modes[][2] = {
	        [PIPE_TO_US] = {PIPE_ACCESS_INBOUND, GENERIC_WRITE | FILE_READ_ATTRIBUTES},
	        [PIPE_FROM_US] = {PIPE_ACCESS_OUTBOUND, GENERIC_READ | FILE_WRITE_ATTRIBUTES},
	        [PIPE_BOTH_WAYS] = {PIPE_ACCESS_DUPLEX, GENERIC_READ | GENERIC_WRITE},
	};
	char secret[33];

	random_hex(secret, sizeof(secret));

	OWNED(mem) char *path = xformat("\\\\.\\pipe\\LOCAL\\waldo-%s", secret);
	OWNED(mem) wchar_t *name = wide(path);
	OWNED(local) void *descriptor = descriptor_for(NULL);

	*ours = make_instance(name, descriptor, modes[flow][0] | FILE_FLAG_FIRST_PIPE_INSTANCE, 1);
	*theirs = *ours == NO_HANDLE ? NO_HANDLE : open_pipe(name, modes[flow][1], theirs_overlapped);
	if (*theirs != NO_HANDLE)
		return true;
	handle_release(ours);
	return err_system(err, "cannot make a pipe");
}

bool ipc_pair(os_handle ends[2], struct err *err)
{
	return pipe_make(PIPE_BOTH_WAYS, true, &ends[0], &ends[1], err);
}

bool ipc_pipe(os_handle *read_end, os_handle *write_end, struct err *err)
{
	return pipe_make(PIPE_TO_US, false, read_end, write_end, err);
}
