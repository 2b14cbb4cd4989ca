/* Any page gives valid text. */
#include "common/text.h"
#include "confined/fetch/charset.h"
#include "confined/fetch/html.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(buf) struct buf decoded = {0}, text = {0};

	page_decode((struct bytes){(const char *)data, size}, "", true, &decoded);
	html_to_text(buf_bytes(&decoded), "http://a.example/b/c", 4 * KIB, &text);
	if (!text_valid(buf_bytes(&text)))
		abort();
	return 0;
}
