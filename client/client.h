/* A client's one connection, to hands. */
#pragma once

#include "cli/command.h"
#include "proto/conn.h"

/* `{0}` is not connected. It must not move once it is. */
struct client {
	struct loop *loop;
	struct conn *conn; /* stays valid after hands has gone: requests then fail with ERR_CLOSED */
	int64_t hands_pid;
	char release[32];
	bool closed;

	/* Optional: the connection has room again, after conn_congested. */
	loop_fn *drained;
	void *arg;
};

/* Connects and says hello, starting the pair if need be. An idle pair of an older release is replaced. */
bool client_connect(struct client *client, const struct paths *paths, struct err *err);

/* Starts and replaces nothing: ERR_UNAVAILABLE if the pair is not running. */
bool client_find(struct client *client, const struct paths *paths, struct err *err);

/* Asks the pair to stop, and waits until it has. */
bool client_stop(struct client *client, bool if_idle, struct err *err);

/* Compares releases such as "0.10.2". */
bool release_is_older(const char *release, const char *than);

/* Serves OWNED(client). */
void client_release(struct client *client);

/* Fills in a request for a session in the current folder from the environment, the vault's key and
 * the flags, grants included. The caller then sets transient, can_ask, resume or latest. */
bool session_request(struct cli *cli, struct session_open *request, struct err *err);

/* For a client that stays: the request is for the current folder, also once that has been renamed or moved. */
void session_request_follow(struct session_open *request, struct arena *arena);

bool session_start(struct client *client, const struct session_open *request, struct session_info *session,
                   struct arena *arena, struct err *err);

/* Reports why no session opened, and gives the exit status. Only hands can tell that a grant's flag is misused. */
int session_fail(const struct cli *cli, const struct err *err);
