/* The request mask_check: finds the files in which a session's latest steps put the mask in a secret's place, and the
 * undos that mend them. Hands is asked which secrets a text holds, so none comes here that the file does not have. */
#include <ctype.h>

#include "common/os/encoding.h"
#include "common/os/paths.h"
#include "common/text.h"
#include "confined/undo/worker.h"
#include "journal/store/masked.h"
#include "rules/key_block.h"
#include "rules/lists.h"

#define MAX_COPIES 3
#define MAX_PLACES 256 /* of one secret in one file */
#define NAME_REACH 200 /* how far before a value its name is sought */

/* A path that those steps filled: a file with a mask in it, or a folder that they moved there. */
struct suspect {
	const char *path;
	struct step_set steps; /* that changed it, latest first */
	bool folder;
	bool compared; /* with a version of a step that came later */
	bool copied;   /* it has more masks than that version */
	bool settled;
};

struct inquiry {
	struct worker *worker;
	struct journal journal;
	struct {
		struct suspect *at;
		size_t n;
	} suspects;
	struct table by_path;
	struct mask_findings findings;
};

static void inquiry_release(struct inquiry *inquiry)
{
	table_release(&inquiry->by_path);
	journal_release(&inquiry->journal);
}

static bool is_name_part(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* The last word before `at` on its line, such as API_KEY. */
static struct bytes name_before(struct bytes text, const char *at)
{
	const char *floor = at - text.at > NAME_REACH ? at - NAME_REACH : text.at, *end = at;

	while (end > floor && end[-1] != '\n' && !is_name_part(end[-1]))
		end--;
	for (at = end; at > floor && is_name_part(at[-1]);)
		at--;
	return (struct bytes){at, (size_t)(end - at)};
}

/* With a `name`, only those that stand behind it. */
static size_t count_masks(struct bytes text, const struct bytes *name)
{
	struct bytes rest = text;
	size_t count = 0;

	for (const char *at; (at = masked_next(&rest));)
		count += !name || bytes_eq(name_before(text, at), *name);
	return count;
}

static const char *next_value(struct bytes *rest, struct bytes value)
{
	const char *at = text_find(*rest, value);

	if (at)
		*rest = (struct bytes){at + value.n, rest->n - (size_t)(at - rest->at) - value.n};
	return at;
}

/* Either a new mask stands behind the secret's name, or the secret went just as a mask came. */
static bool is_displaced(struct bytes secret, struct bytes before, struct bytes now, bool came_just_now)
{
	struct bytes rest = before, kept = now;
	const char *at;

	for (int i = 0; i < MAX_PLACES && (at = next_value(&rest, secret)); i++) {
		struct bytes name = name_before(before, at);
		bool lost = !next_value(&kept, secret);

		if ((lost && came_just_now) ||
		    ((lost || name.n) && count_masks(now, &name) > count_masks(before, &name)))
			return true;
	}
	return false;
}

/* The journal lacks a file that was only moved aside, and the start of one that was appended to. */
static bool read_before(struct span *span, const struct node *node, struct buf *text)
{
	OWNED(cursor) struct cursor live = {0};
	const char *path = node_path(&span->tree, node, &span->arena);
	struct contents now;
	struct saved saved;
	struct bytes bytes;
	bool is_there = path && contents_of_file(&live, path, &span->arena, &now);

	if (span_first_contents(span, node->object, is_there ? &now : NULL, &span->arena, &saved) != SAVED_WHOLE)
		return is_there && !node->object->written && masked_read(path, text);
	if (saved.contents.size > MASKED_MAX_BYTES || !contents_text(&saved.contents, 0, &span->arena, &bytes))
		return false;
	encoding_decode_file(bytes, text);
	return true;
}

/* Hands does not know those that were masked by their form. */
static void add_keys(struct found_secrets *found, struct bytes text, struct arena *arena)
{
	struct key_scan scan = {0};

	for (struct stretch line; key_next(&scan, text, true, &line);)
		LIST_PUSH(arena, found->secrets)->value = (struct bytes){text.at + line.start, line.end - line.start};
}

static bool compare(struct inquiry *inquiry, struct suspect *suspect, struct span *span, const struct node *node)
{
	OWNED(buf) struct buf old_text = {0}, text = {0};
	struct found_secrets found;

	if (!masked_read(node_old_path(&span->tree, node, &span->arena), &text) ||
	    !count_masks(buf_bytes(&text), NULL) || !read_before(span, node, &old_text) || !old_text.n ||
	    !CONN_CALL(inquiry->worker->conn, MSG(find_secrets, buf_bytes(&old_text)), found_secrets, &found,
	               &span->arena, IGNORED))
		return false;

	struct bytes before = buf_bytes(&old_text), now = buf_bytes(&text);
	bool came = !suspect->compared && count_masks(now, NULL) > count_masks(before, NULL);

	if (!suspect->folder && !suspect->compared) {
		suspect->compared = true;
		suspect->copied &= came;
	}
	add_keys(&found, before, &span->arena);
	FOR_EACH (secret, found.secrets)
		if (is_displaced(secret->value, before, now, came))
			return true;
	return false;
}

static void add_suspect(struct inquiry *inquiry, const struct effect *effect)
{
	OWNED(buf) struct buf text = {0};
	struct arena *arena = &inquiry->journal.arena;
	const struct file_effect *file = &effect->file;

	if (!effect->after || table_get(&inquiry->by_path, 0, file->path) ||
	    !(file->folder ? file->from != NULL
	                   : masked_read(file->path, &text) && count_masks(buf_bytes(&text), NULL)))
		return;

	struct suspect *suspect = LIST_PUSH(arena, inquiry->suspects);

	*suspect = (struct suspect){arena_text(arena, file->path), .folder = file->folder,
	                            .copied = !file->from && text_find(buf_bytes(&text), bytes_of(MASK_TEXT))};
	table_set(&inquiry->by_path, 0, suspect->path, inquiry);
}

static void follow(struct inquiry *inquiry, struct suspect *suspect, struct step_info *step, struct span *span)
{
	struct strs paths = STRS(suspect->path);
	bool touched = false, displaced = false;

	FOR_EACH (effect, span->effects) {
		if (displaced || !effect_within(effect, paths))
			continue;
		if (!touched && path_within_any(suspect->path, paths_undone(&inquiry->journal, step)))
			return;
		touched = true;
		displaced = effect->file.old_size > 0 &&
		            path_within(effect->file.from ?: effect->file.path, suspect->path) &&
		            compare(inquiry, suspect, span, effect->before);
	}
	if (touched)
		*LIST_PUSH(&inquiry->journal.arena, suspect->steps) = step;
	suspect->settled = displaced;

	/* A step at a time, so that a conflict over an early one still lets the latest go. */
	for (size_t i = 0; displaced && i < suspect->steps.n; i++)
		*LIST_PUSH(&inquiry->journal.arena, inquiry->findings.undos) =
		        (struct mask_undo){suspect->steps.at[i]->step, suspect->path};
}

/* Whether to go on to the step before. */
static bool examine(struct inquiry *inquiry, struct step_info *step, bool is_new)
{
	OWNED(span) struct span span = {0};
	bool open = false;

	FOR_EACH (suspect, inquiry->suspects)
		open |= !suspect->settled;
	if (!open && !is_new)
		return false;
	span_load(&span, inquiry->journal.store, NULL, (struct step_set){&step, 1});
	FOR_EACH (effect, span.effects)
		if (is_new)
			add_suspect(inquiry, effect);
	FOR_EACH (suspect, inquiry->suspects)
		if (!suspect->settled)
			follow(inquiry, suspect, step, &span);
	return true;
}

bool serve_mask_check(struct worker *worker, struct err *err)
{
	OWNED(inquiry) struct inquiry inquiry = {worker, .journal.atlas = &worker->atlas};
	struct journal *journal = &inquiry.journal;
	struct step_set steps = {0};
	struct mask_check request;

	if (!WORKER_READ(worker, mask_check, &request, err) ||
	    !journal_find(journal, request.workspace, &(struct step_choice){.session_id = request.session},
	                  worker->limits, err))
		return false;
	FOR_EACH (step, journal->catalog.steps)
		if (step->kind == STEP_COMMAND && step->ended && !step->undone && !step->rebuildable &&
		    str_eq(step->session, request.session))
			*LIST_PUSH(&journal->arena, steps) = step;
	if (!journal_confine(journal, steps_roots(steps, &journal->arena), false, err))
		return false;
	timeline_unlock(journal);
	while (steps.n-- && examine(&inquiry, steps.at[steps.n], steps.at[steps.n]->step >= request.since))
		continue;
	FOR_EACH (suspect, inquiry.suspects)
		if (!suspect->settled && suspect->copied && inquiry.findings.copies.n < MAX_COPIES)
			strs_add(&journal->arena, &inquiry.findings.copies, suspect->path);
	call_reply(worker->call, MSG_OF(mask_findings, &inquiry.findings));
	return true;
}
