/* Merges and diffs. The input is the base, ours and theirs, with a '|' between them. */
#include "confined/undo/merge.h"
#include "journal/diff/compare.h"
#include "tests/fuzz/parts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void expect(struct bytes base, struct bytes ours, struct bytes theirs, struct bytes merged)
{
	OWNED(buf) struct buf out = {0};

	if (!merge_text(base, ours, theirs, &out) || !bytes_eq(buf_bytes(&out), merged))
		die("one change alone did not come through exactly");
}

static void count_bytes(struct bytes text, int counts[static 256])
{
	for (size_t i = 0; i < text.n; i++)
		counts[(unsigned char)text.at[i]]++;
}

/* A byte that the base lacks lies in a line that the side added or changed. */
static void expect_new_bytes(struct bytes base, struct bytes side, struct bytes merged)
{
	int in_base[256] = {0}, in_side[256] = {0}, in_merged[256] = {0};

	count_bytes(base, in_base);
	count_bytes(side, in_side);
	count_bytes(merged, in_merged);
	for (int byte = ' '; byte < 256; byte++)
		if (!in_base[byte] && in_merged[byte] < in_side[byte])
			die("a merge lost what one side added");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(buf) struct buf merged = {0}, diff = {0};
	struct bytes theirs = {(const char *)data, size}, base = take_part(&theirs), ours = take_part(&theirs);

	unified_hunks(base, ours, &diff);
	if (bytes_eq(base, ours) != !diff.n)
		die("a diff is empty only for equal texts");
	if (!merge_text(base, ours, theirs, &merged))
		return 0;
	expect_new_bytes(base, ours, buf_bytes(&merged));
	expect_new_bytes(base, theirs, buf_bytes(&merged));
	expect(base, ours, base, ours);
	expect(base, base, theirs, theirs);
	expect(base, ours, ours, ours);
	return 0;
}
