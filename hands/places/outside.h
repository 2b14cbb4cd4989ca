/* All that places asks of the rest of hands. */
#pragma once

#include "hands/places/places.h"

void outside_tell_move(struct hands *hands, const struct known_place *place); /* to the models of its sessions */

/* Gives `to` the sessions and grants that `from` got since that time. */
void outside_hand_over(struct hands *hands, const char *from, const char *to, int64_t since);

/* The names of the workspaces that have sessions or grants. */
struct strs outside_workspaces(struct hands *hands, struct arena *arena);

/* Has waldo-journal read those folders of journals/, and waits for it. That is needed once, after the register was
 * lost. */
struct known_place_list outside_identify(struct hands *hands, struct strs journals, struct arena *arena);
