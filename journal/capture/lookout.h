/* Tells who else writes the files that a step writes, while it runs. Linux only.
 *
 * The kernel reports each time that a writer closes a file, but not who it was. Every writer of the command's was
 * opened by the warden, though, so any close beyond those is somebody else's. A write through a hard link in another
 * folder, or from another machine, is not seen. */
#pragma once

#include "journal/capture/recorder.h"

struct lookout {
	struct recorder *recorder;
	int *events; /* an inotify instance, or 0 until one is needed. Closing one takes milliseconds, so it is borrowed
	              */

	struct arena lasting; /* for the whole command */
	struct {
		int *at;
		size_t n;
	} watches;
	size_t files;

	struct arena arena; /* for the step */
	struct table by_id, by_name;
	struct sighting *sightings, *news; /* all; and those with strays that are not yet logged */

	/* The folder that was last watched, for as long as no folder can have moved. */
	struct buf folder;
	int folder_watch;
	int64_t folder_interruptions;

	struct strs shared; /* files that had a writer when the step came to them */
	size_t asked;
};

void lookout_release(struct lookout *lookout);

/* Before any change but a creation, takes in the kernel's reports. With `own`, they are of the warden's own doing. */
void lookout_catch_up(struct lookout *lookout, bool own);

/* Logs what others have done, so that it is known even if the step dies. */
void lookout_log_news(struct lookout *lookout);

/* Once the write is recorded, and before the file is opened. lookout_opened follows if that succeeds. */
void lookout_expect(struct lookout *lookout, struct spot at);
void lookout_opened(struct lookout *lookout, struct spot at);

/* After a change, while its records are pending. `to` is the second place of a move or an exchange. */
void lookout_created(struct lookout *lookout, struct spot at, bool open);
void lookout_follow(struct lookout *lookout, struct spot at, struct spot to);

/* Whether the command has yet to close a file that it opened. */
bool lookout_has_open(struct lookout *lookout);

/* A process outside waldo has that file open. */
void lookout_name_writer(struct lookout *lookout, const char *path, const char *process);

/* Adds the last tallies to the writer's pending records, and forgets all but the files that are still open. */
void lookout_end_step(struct lookout *lookout, bool command_runs);
