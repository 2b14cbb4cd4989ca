#include "tests/fuzz/brain/stream.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_stream(&bedrock_provider, data, size);
}
