/* Git goes on with a checkout when a file is refused, and leaves half of each tree. So what the holder of an index's
 * lock does to its working tree is noted, and at a refusal taken back. The rest is then refused too, and git gives up.
 */
#include "common/os/descriptor.h"
#include "common/os/paths.h"
#include "journal/git/repository.h"
#include "warden/guard_state.h"

#define CHECKOUT_MAX_BYTES (256 * MIB)

void checkout_release(struct checkout *checkout)
{
	arena_release(&checkout->arena);
	*checkout = (struct checkout){0};
}

static bool is_in_tree(const struct checkout *checkout, pid_t thread, const struct change *change)
{
	const char *path = change->at.path;

	return checkout->top && thread == checkout->thread && path_within(path, checkout->top) &&
	       !path_within(path, checkout->git_folder) && !strstr(path + strlen(checkout->top), "/.git/");
}

static void begin(struct checkout *checkout, pid_t thread, const char *lock)
{
	checkout_release(checkout);
	checkout->thread = thread;
	checkout->room = CHECKOUT_MAX_BYTES;
	checkout->lock = arena_text(&checkout->arena, lock);
	checkout->git_folder = path_parent(lock, &checkout->arena);
	checkout->top = repository_top_of_index(checkout->git_folder, &checkout->arena);
}

bool guard_checkout_failed(const struct guard *guard, pid_t thread, const struct change *change)
{
	const struct checkout *checkout = &guard->checkout;

	return checkout->failed && thread == checkout->thread &&
	       (!change || is_in_tree(checkout, thread, change) ||
	        (change->kind == CHANGE_MOVE && str_eq(change->at.path, checkout->lock)));
}

/* Git has finished one file before it comes to the next. */
void guard_asked(struct guard *guard, pid_t thread)
{
	struct checkout *checkout = &guard->checkout;
	struct checked_out *last = checkout->done.n ? &checkout->done.at[checkout->done.n - 1] : NULL;

	if (last && thread == checkout->thread && !last->removed && !last->left.st_mode)
		lstat(last->path, &last->left);
}

/* A checkout too large to keep is left to the journal. */
void guard_before(struct guard *guard, pid_t thread, const struct change *change)
{
	struct checkout *checkout = &guard->checkout;

	if (change->kind == CHANGE_REMOVE && is_in_tree(checkout, thread, change) &&
	    !(checkout->leaving = kept_read(change->at.path, &checkout->room, &checkout->arena)))
		checkout_release(checkout);
}

void guard_after(struct guard *guard, pid_t thread, const struct change *change)
{
	struct checkout *checkout = &guard->checkout;
	const char *path = change->at.path;
	bool creates = change->kind == CHANGE_CREATE, removes = change->kind == CHANGE_REMOVE;

	if (creates && str_eq(change->at.name, "index.lock"))
		begin(checkout, thread, path);
	else if ((removes || change->kind == CHANGE_MOVE) && str_eq(path, checkout->lock))
		checkout_release(checkout);
	else if ((creates || removes) && is_in_tree(checkout, thread, change))
		*LIST_PUSH(&checkout->arena, checkout->done) =
		        (struct checked_out){arena_text(&checkout->arena, path), removes ? checkout->leaving : NULL};
}

/* A question can wait for minutes, and what anyone has saved there meanwhile must stay. */
static bool is_as_left(const struct checked_out *done, struct spot spot)
{
	const struct stat *left = &done->left;
	struct stat now;

	if (fstatat((int)spot.dir, spot.name, &now, AT_SYMLINK_NOFOLLOW) != 0 || now.st_mode != left->st_mode)
		return false;
	return S_ISDIR(now.st_mode) || (now.st_size == left->st_size && now.st_mtim.tv_sec == left->st_mtim.tv_sec &&
	                                now.st_mtim.tv_nsec == left->st_mtim.tv_nsec);
}

/* The guard is asked again, since other processes may have changed what a path means. */
static void take_back(struct guard *guard, const struct checked_out *done, struct capture *capture)
{
	OWNED(cursor) struct cursor cursor = {0};
	const struct kept_file *kept = done->removed;
	struct change change = {CHANGE_REMOVE, .to = {-1}};

	if (!fs_find(&cursor, done->path, &change.at))
		return;
	if (kept) {
		change = kept_creation(kept, change.at);
		if (!guard_check(guard, &change) || (kept = guard_kept(guard, done->path)))
			kept_put_back(kept, change.at, capture);
	} else if (is_as_left(done, change.at) && !guard_check(guard, &change) &&
	           capture_before(capture, &change, false, IGNORED)) {
		capture_after(capture, &change, fs_remove(change.at, S_ISDIR(done->left.st_mode), IGNORED));
	}
}

void guard_refused(struct guard *guard, pid_t thread, const struct change *change, struct capture *capture)
{
	struct checkout *checkout = &guard->checkout;
	struct spot spot = change->kind >= CHANGE_MOVE ? change->to : change->at;
	const struct kept_file *kept;

	if (is_in_tree(checkout, thread, change) && capture_lock(capture)) {
		checkout->failed = true;
		while (checkout->done.n)
			take_back(guard, &checkout->done.at[--checkout->done.n], capture);
	} else if (guard->kept.n && capture_lock(capture) && (kept = guard_kept(guard, spot.path))) {
		kept_put_back(kept, spot, capture);
	}
}
