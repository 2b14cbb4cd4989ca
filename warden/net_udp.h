/* UDP between a session's commands. A command's socket can never send: the warden does that for it.
 *
 * That is too slow for a load test, and a closed port gives no ECONNREFUSED. Under a descriptor that is not trapped,
 * as after dup, a socket sends only by sendto with an address, and otherwise gives EPIPE. */
#pragma once

#include "warden/net_call.h"

/* A filter cannot tell a socket from a file, but it sees a descriptor's number. So a UDP socket gets one of these,
 * the last that select() takes, and calls on them are trapped. */
#define UDP_FIRST_DESCRIPTOR 896
#define UDP_DESCRIPTORS 128

struct datagram {
	struct bytes data;
	int segment; /* as UDP_SEGMENT */
};

/* Has a new socket drop all that arrives, until the warden has seen where it is bound. */
bool udp_deafen(int socket);

int64_t udp_bind(struct net_call *call);
int64_t udp_connect(struct net_call *call, struct address address, int port);
int64_t udp_disconnect(struct net_call *call);

/* To `name`, or if that is empty, to the socket's peer. */
int64_t udp_send(struct net_call *call, struct datagram datagram);
int udp_send_to_itself(struct net_call *call, struct bytes data);

/* Carries out write, writev, sendto, sendmsg or sendmmsg. */
int64_t udp_write(struct net_call *call);

/* Has the socket receive `data` as if from `name`; and serves the recvfrom or recvmsg that may take it. */
int udp_reply(struct net_call *call, struct bytes data);
int64_t udp_read(struct net_call *call);
