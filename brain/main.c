/* waldo-brain SOCKET STORE, with its token on stdin. Hands starts it. */
#include <sodium.h>

#include "brain/service.h"
#include "common/os/file.h"
#include "common/os/ipc.h"
#include "common/os/log.h"
#include "common/os/tls.h"

static bool read_token(char token[TOKEN_LENGTH + 1], struct err *err)
{
	for (int64_t have = 0, got; have < TOKEN_LENGTH; have += got) {
		got = handle_read(os_stdio(OS_STDIN), token + have, (size_t)(TOKEN_LENGTH - have), err);
		if (got <= 0)
			return err_set(err, ERR_INVALID, "no token came on stdin");
	}
	return true;
}

/* Nothing comes from the network before hello. Where the system cannot confine it, the brain serves only the host tier.
 */
static bool serve(struct service *service, os_handle channel, char token[TOKEN_LENGTH + 1], struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct welcome welcome;

	service_init(service, channel);
	if (!confine_self(&service->limits, err)) {
		service_release(service);
		return false;
	}
	service->confined = confine_holds(&service->limits, &service->why_unconfined);
	if (!service->confined)
		log_line("brain", "not confined: %s", service->why_unconfined.text);

	bool welcomed = CONN_CALL(service->brain.hands, MSG(hello, .version = PROTOCOL_VERSION, .token = token),
	                          welcome, &welcome, &arena, err);

	sodium_memzero(token, TOKEN_LENGTH);
	if (welcomed && !service->hands_gone)
		loop_run(service->brain.loop);
	service_release(service);
	return welcomed;
}

static void stop(void *loop)
{
	loop_stop(loop);
}

static bool run(const char *socket, const char *folder, struct err *err)
{
	struct service service = {
	        .limits = {.read = tls_trusted_paths(), .write = STRS(folder), .network = SELF_NETWORK_HANDED}};
	char token[TOKEN_LENGTH + 1] = {0};
	os_handle channel;
	bool served;

	service.brain.store.folder = folder;
	if (!read_token(token, err) || !folder_make_private(folder, err) ||
	    (!store_db(&service.brain.store, err) && err->code != ERR_LIMIT))
		return false;
	service.brain.loop = loop_new();
	loop_on_signal(service.brain.loop, OS_TERMINATE, stop, service.brain.loop);
	served = ipc_connect(socket, &channel, err) && serve(&service, channel, token, err);
	loop_free(service.brain.loop);
	db_close(service.brain.store.db);
	return served;
}

int main(int argc, char **argv)
{
	struct strs args = os_init(argc, argv);
	struct err err;

	if (args.n != 3) {
		log_line("brain", "waldo starts this program by itself; run `waldo --help`");
		return 2;
	}
	if (run(args.at[1], args.at[2], &err))
		return 0;
	log_line("brain", "%s", err.text);
	return 1;
}
