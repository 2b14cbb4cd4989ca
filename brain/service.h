/* Answers hands, and holds the live sessions. */
#pragma once

#include "brain/turn.h"
#include "common/os/confine.h"

struct service {
	struct brain brain;
	struct self_limits limits;
	bool confined, hands_gone;
	struct err why_unconfined;
	struct session *sessions;
};

/* Takes the channel to hands. `brain.loop`, `brain.store` and `limits` are set already. */
void service_init(struct service *service, os_handle channel);

/* Interrupts the open turns, and syncs the store. */
void service_release(struct service *service);
