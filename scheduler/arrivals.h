/* What has arrived in a watched folder: the files and folders at its top that have not been seen. */
#pragma once

#include "proto/messages.h"

struct arrival {
	const char *path;
	uint64_t key;
	bool is_folder;
	int64_t came;  /* its last change; of a folder, its making, where that is known */
	bool is_known; /* it was seen, or is waldo's own work */
	bool waits;    /* it is not complete, or others are still coming */
};

struct look {
	struct {
		struct arrival *at;
		size_t n;
	} entries;
	int64_t again_ms; /* when to look again, for those that wait; 0 if a stirring will tell */
};

/* `seen` is what look_seen gave. With NULL, all that is there counts as seen. */
bool look_at(const char *folder, const struct bytes *seen, struct arena *arena, struct look *look, struct err *err);

/* Takes what this step brought about as known. Where the journal scans, as on Windows and in the host tier, that
 * includes a file that landed while the step ran. */
void look_excuse(struct look *look, const struct history_step *step);

bool look_has_news(const struct look *look);

/* Adds as many of the new ones to a prompt as one run is given, and they are then known. */
const char *look_tell(struct look *look, const char *prompt, struct arena *arena);

/* The keys of all that is known. */
struct bytes look_seen(const struct look *look, struct arena *arena);
