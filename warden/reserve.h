/* Stops a command before it takes the last of the machine's memory, or of a file system.
 *
 * It is meant for accidents, and these get past it:
 *
 * - A command can use up a small reserve between two looks, or a larger one if it starts suddenly after a quiet spell.
 * - Each new command gets its share of what is left, so many in turn can fill a disk.
 * - Without a cgroup, pipes, sockets and detached System V memory are not counted. Nor, on a tmpfs, is what a command
 *   writes through a mapping of a file that it has closed.
 * - No call of an unconfined command comes to the warden, so its fallocate is seen only afterwards, and its empty files
 *   not at all. It can also be blamed for what another program writes meanwhile. Of an admin command, only the memory
 *   is seen. */
#pragma once

#include "warden/edit.h"

struct reserve;

/* In the arena, which must outlast it. */
struct reserve *reserve_begin(const struct warden_start *order, struct arena *arena, struct err *err);

/* When this is readable, reserve_look is due. */
int reserve_timer(const struct reserve *reserve);
void reserve_look(struct reserve *reserve);

/* Whether the tree is to end. */
bool reserve_is_breached(const struct reserve *reserve);

/* The first comes between edit_begin and a call that may take the name of `old`, to see if the journal keeps it. */
void reserve_expect_removal(struct reserve *reserve, const struct target *old);
void reserve_note_edit(struct reserve *reserve, const struct edit *edit);

/* For fallocate, which can take a whole disk between two looks. TRAP_CONTINUE or -ENOSPC. */
int64_t reserve_on_allocate(struct trap *trap);

/* Once the tree is over. If it was stopped, tells hands. */
void reserve_end(struct warden *warden);
