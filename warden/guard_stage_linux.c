/* Git's files that are judged by their contents. */
#include "warden/guard_stage.h"

#include <sys/mman.h>

#include "common/os/descriptor.h"
#include "rules/gitconfig.h"
#include "rules/guard_git.h"

static bool read_whole(int file, const struct stat *st, struct buf *text)
{
	if (!S_ISREG(st->st_mode) || st->st_size > GIT_CONFIG_MAX_BYTES)
		return false;

	ssize_t n = pread(file, buf_reserve(text, (size_t)st->st_size), (size_t)st->st_size, 0);

	if (n >= 0)
		buf_commit(text, (size_t)n);
	return n == st->st_size;
}

static bool write_whole(int file, struct bytes text)
{
	return ftruncate(file, 0) == 0 && pwrite(file, text.at, text.n, 0) == (ssize_t)text.n;
}

static bool fill(struct staged *staged, const char *text)
{
	if (str_eq(staged->copied, text))
		return true;
	mem_release(&staged->copied);
	if (write_whole(staged->real, bytes_of(text)))
		staged->copied = xstrdup(text);
	return staged->copied;
}

static bool is_harmless(const struct stage *stage, const struct staged *staged, struct bytes text)
{
	if (is_judged_by_contents(staged->kind))
		return git_file_harmless(stage->guarded, staged->kind, text, staged->path, NULL);
	return text.n == strlen(staged->former) && str_eq(text.at, staged->former);
}

static void judge(const struct stage *stage, struct staged *staged, bool last)
{
	OWNED(buf) struct buf text = {0};
	struct stat st;

	if (fstat(staged->draft, &st) < 0 || (!last && st.st_size == staged->judged_size))
		return;
	staged->judged_size = st.st_size;
	staged->harmless = read_whole(staged->draft, &st, &text) &&
	                   (!text.n || (is_harmless(stage, staged, buf_bytes(&text)) && fill(staged, text.at)));
}

static void take_back(struct staged *staged)
{
	struct stat held, there;

	if (staged->former)
		fill(staged, staged->former);
	else if (fstat(staged->real, &held) == 0 && lstat(staged->path, &there) == 0 && same_file(&held, &there))
		unlink(staged->path);
}

static void finish_oldest(struct stage *stage)
{
	struct staged *staged = &stage->at[0];

	judge(stage, staged, true);
	if (!staged->harmless) {
		take_back(staged);
		strs_add(stage->arena, &stage->refused, arena_text(stage->arena, staged->path));
	}
	close(staged->real);
	close(staged->draft);
	free(staged->path);
	free(staged->former);
	free(staged->copied);
	memmove(staged, staged + 1, --stage->n * sizeof(*staged));
}

int stage_add(struct stage *stage, enum guarded_kind kind, const char *path, const char *former, int real)
{
	int draft = memfd_create("draft", MFD_CLOEXEC);

	if (draft < 0) {
		close(real);
		return -1;
	}
	if (stage->n == MAX_STAGED)
		finish_oldest(stage);

	struct staged *staged = &stage->at[stage->n++];

	*staged = (struct staged){kind, xstrdup(path), real, draft, .former = former ? xstrdup(former) : NULL};

	/* Git reads a commondir file back before it changes anything else; only one text is harmless. */
	if (former || kind == GUARDED_COMMONDIR)
		fill(staged, former ? former : "../..\n");
	return fcntl(draft, F_DUPFD_CLOEXEC, 0);
}

void stage_update(struct stage *stage)
{
	for (size_t i = 0; i < stage->n; i++)
		judge(stage, &stage->at[i], false);
}

void stage_finish(struct stage *stage)
{
	while (stage->n)
		finish_oldest(stage);
}

static bool replace_with_copy(const char *path, const struct stat *st, const struct buf *text)
{
	OWNED(mem) char *temporary = xformat("%s.XXXXXX", path);
	OWNED(fd) int copy = mkostemp(temporary, O_CLOEXEC);

	if (copy < 0)
		return false;
	if (write_whole(copy, buf_bytes(text)) && fchmod(copy, st->st_mode & ACCESSPERMS) == 0 &&
	    futimens(copy, (struct timespec[]){st->st_atim, st->st_mtim}) == 0 && rename(temporary, path) == 0)
		return true;
	unlink(temporary);
	return false;
}

bool stage_adopt(struct stage *stage, enum guarded_kind kind, const char *source, const char *path,
                 const char *replaced)
{
	OWNED(fd) int file = open(source, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	OWNED(buf) struct buf text = {0};
	struct stat st;

	stage->adopted++;
	return file >= 0 && fstat(file, &st) == 0 && read_whole(file, &st, &text) &&
	       git_file_harmless(stage->guarded, kind, buf_bytes(&text), path, replaced) &&
	       replace_with_copy(source, &st, &text);
}
