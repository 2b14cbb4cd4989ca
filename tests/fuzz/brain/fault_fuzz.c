/* A refusal's header and body always give a fault, whose explanation is text. */
#include "brain/providers/fault.h"
#include "common/text.h"
#include "proto/messages.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes input = {(const char *)data, size};
	struct advice advice = {0};
	struct fault fault = {0};
	struct err err;

	advice_read(&advice, input, 0);
	fault_from_response(&fault, 400 + (int64_t)(size % 2) * 100, advice, input);
	fault_explain(&fault, &(struct endpoint){.base_url = "url", .key = "0123456789"}, true, &err);
	if (fault.kind == FAULT_NONE || fault.wait_ms < 0 || !text_valid(bytes_of(err.text)) ||
	    strstr(err.text, "0123456789"))
		abort();
	return 0;
}
