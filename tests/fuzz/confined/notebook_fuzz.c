/* Edits of a notebook, and what is said of a miss. The input is `old`, `new` and the file, with a '|' between them. */
#include "common/text.h"
#include "confined/tool/nearest.h"
#include "confined/tool/notebook.h"
#include "confined/tool/replace.h"
#include "tests/fuzz/parts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(buf) struct buf shown = {0}, editable = {0}, same = {0}, edited = {0}, out = {0}, old = {0}, new = {0};
	struct bytes file = {(const char *)data, size}, asked = take_part(&file);

	notebook_cloak(asked, &old);
	notebook_cloak(take_part(&file), &new);
	nearest_explain(file, asked, IGNORED);

	OWNED(json) json_t *notebook = notebook_parse(file);

	if (!notebook)
		return 0;
	notebook_show(notebook, &shown);
	notebook_editable(notebook, &editable);
	if (notebook_rebuild(file, notebook, buf_bytes(&editable), &same, IGNORED) && !bytes_eq(buf_bytes(&same), file))
		die("a notebook changed with no edit");
	if (!replace_text(buf_bytes(&editable), &(struct replacement){buf_bytes(&old), buf_bytes(&new), true}, MIB,
	                  &edited, &(struct replaced){0}, IGNORED) ||
	    !notebook_rebuild(file, notebook, buf_bytes(&edited), &out, IGNORED))
		return 0;

	struct bytes text = bytes_less_bom(buf_bytes(&out));
	OWNED(json) json_t *result = json_loadb(text.at, text.n, NOTEBOOK_JSON, NULL);

	if (!result)
		die("an edit broke the JSON");
	return 0;
}
