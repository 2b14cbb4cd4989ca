/* edit: replacements, each in the text that those before it left. Since `old` must match exactly, the file may have
 * changed since the model read it. */
#include "common/text.h"
#include "confined/tool/change.h"
#include "confined/tool/finder.h"
#include "confined/tool/nearest.h"
#include "confined/tool/notebook.h"
#include "confined/tool/replace.h"
#include "confined/tool/shown.h"
#include "confined/tool/spelling.h"
#include "confined/tool/stamp.h"

struct editing {
	struct work *work;
	struct buf before, after;
	json_t *notebook; /* if the file is one */
	bool in_cells;    /* and `after` is its editable text, not its JSON */
	bool stale;
	struct replaced done; /* by all of them */
};

static void editing_release(struct editing *editing)
{
	buf_release(&editing->before);
	buf_release(&editing->after);
	json_release(&editing->notebook);
}

static bool contains(const struct buf *text, struct bytes part)
{
	return finder_first(buf_bytes(text), part, &(size_t){0});
}

static struct bytes cloaked(const struct editing *editing, struct bytes text)
{
	OWNED(buf) struct buf out = {0};

	if (!editing->in_cells || !text.n)
		return text;
	notebook_cloak(text, &out);
	return arena_bytes(editing->work->arena, buf_bytes(&out));
}

/* A member's name, or an escape. A source's own quotes are neither, and must not match the names around it. */
static bool shows_json(struct bytes text)
{
	return text.n && (text_find(text, bytes_of("\":")) || text_find(text, bytes_of("\\n\"")) ||
	                  text_find(text, bytes_of("\\\"")));
}

/* A model that has seen a notebook's JSON, as with `cat`, may edit that. */
static void begin(struct editing *editing)
{
	const struct work *work = editing->work;
	struct bytes first = work->request->edits.at[0].old;

	if (notebook_named(work->path) && (editing->notebook = notebook_parse(buf_bytes(&editing->before)))) {
		notebook_editable(editing->notebook, &editing->after);
		editing->in_cells =
		        contains(&editing->after, first) || !shows_json(first) || !contains(&editing->before, first);
	}
	if (editing->in_cells)
		return;
	buf_truncate(&editing->after, 0);
	buf_add(&editing->after, editing->before.at, editing->before.n);
}

/* The lines that are shown are the file's as it is, since nothing was written. */
static void explain_miss(struct editing *editing, const struct replacement *edit, struct err *err)
{
	OWNED(buf) struct buf text = {0}, masked = {0}, cells = {0};
	const struct work *work = editing->work;

	shown_text(work->path, buf_bytes(&editing->before), &text);
	shown_masked(buf_bytes(&text), &masked);
	if (editing->in_cells)
		notebook_editable(editing->notebook, &cells);

	bool is_shown = contains(&text, edit->old);

	if (is_shown && editing->in_cells && !contains(&cells, cloaked(editing, edit->old))) {
		err_set(err, err->code,
		        "%s in the sources. Outputs and what is left out cannot be edited; a cell's outputs go when its heading does",
		        err->text);
	} else if (is_shown && edit > work->request->edits.at) {
		err_set(err, err->code, "%s, since an earlier replacement has changed that text; make the two into one",
		        err->text);
	} else {
		if (editing->stale)
			err_set(err, err->code, "%s, and the file has changed since you read it", err->text);
		nearest_explain(buf_bytes(&masked), edit->old, err);
	}
}

static bool make_one(struct editing *editing, const struct replacement *edit, struct err *err)
{
	OWNED(buf) struct buf text = editing->after;
	struct replacement_list all = editing->work->request->edits;
	struct replacement asked = {cloaked(editing, edit->old), cloaked(editing, edit->new), edit->all};
	struct replaced done;

	editing->after = (struct buf){0};
	if (replace_text(buf_bytes(&text), &asked, CHANGED_MAX, &editing->after, &done, err)) {
		editing->done.line =
		        editing->done.count && editing->done.line < done.line ? editing->done.line : done.line;
		editing->done.count += done.count;
		return true;
	}
	if (all.n > 1)
		err_context(err, "replacement %zu of %zu failed, so none was made", (size_t)(edit - all.at) + 1, all.n);
	err_context(err, "%s", work_shown(editing->work, editing->work->path));
	if (err->code == ERR_NOT_FOUND)
		explain_miss(editing, edit, err);
	return false;
}

static bool finish_notebook(struct editing *editing, struct err *err)
{
	OWNED(buf) struct buf edited = {0};

	if (!editing->in_cells) {
		OWNED(json) json_t *json = notebook_parse(buf_bytes(&editing->after));

		return json || err_set(err, ERR_INVALID,
		                       "the result would not be a notebook; edit the cells as `read` shows them");
	}
	edited = editing->after;
	editing->after = (struct buf){0};
	return notebook_rebuild(buf_bytes(&editing->before), editing->notebook, buf_bytes(&edited), &editing->after,
	                        err);
}

static bool make_all(struct editing *editing, struct err *err)
{
	struct work *work = editing->work;
	struct replacement_list edits = work->request->edits;

	if (!edits.n || (edits.n == 1 && !edits.at->old.at && !edits.at->new.at))
		return err_set(err, ERR_INVALID, "there is no replacement to make; give `old` and `new`, or `edits`");
	begin(editing);
	FOR_EACH (edit, edits)
		if (!make_one(editing, edit, err))
			return false;
	return !editing->notebook || finish_notebook(editing, err) ||
	       err_context(err, "%s is unchanged", work_shown(work, work->path));
}

static void report(const struct editing *editing)
{
	struct work *work = editing->work;
	const char *shown = work_shown(work, work->path);
	struct bytes before = buf_bytes(&editing->before);
	bool ascii = true;

	if (editing->done.count == 1)
		buf_printf(&work->text, "edited %s at line %zu\n", shown, editing->done.line);
	else
		buf_printf(&work->text, "edited %s in %zu places, the first at line %zu\n", shown, editing->done.count,
		           editing->done.line);
	FOR_EACH (edit, work->request->edits)
		ascii &= is_ascii(edit->new);
	if (!ascii && encoding_of(before).charset == CHARSET_UTF8 && !text_valid(before))
		work_remark(work,
		            "`new` was written as UTF-8, which the rest of the file is not; check that this is right");
	if (editing->stale)
		work_remark(work, "other parts of the file may have changed since you read it");
}

bool tool_edit(struct work *work, struct err *err)
{
	OWNED(stamp) struct stamp stamp = {NO_HANDLE, NO_HANDLE};
	OWNED(editing) struct editing editing = {work};

	spelling_find(work);
	if (!stamp_hold(&stamp, work, err) || !change_load(work, &editing.before, err))
		return false;
	editing.stale = stamp_is_stale(&stamp, work, &editing.before);
	if (!make_all(&editing, err) ||
	    !change_overwrite(work->path, buf_bytes(&editing.before), buf_bytes(&editing.after), err))
		return false;
	stamp_renew(&stamp, work, &editing.after, false);
	change_describe(work, buf_bytes(&editing.before), buf_bytes(&editing.after));
	report(&editing);
	return true;
}
