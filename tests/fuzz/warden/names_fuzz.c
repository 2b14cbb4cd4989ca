/* DNS queries, hosts files and resolv.conf. */
#include "warden/net_names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(buf) struct buf file = {0}, reply = {0};
	OWNED(stand_ins) struct stand_ins stand_ins = {0};
	struct bytes bytes = {(const char *)data, size};
	struct host host = {"a.b.corp.example"};

	names_unsearch(bytes, &host);
	names_hosts_file(&stand_ins, STRS("a.example"), "own", bytes, &file);
	names_reply(bytes, size % 2 ? &(struct address){0} : NULL, &reply);
	if (names_asked(bytes, &host) && names_asked(buf_bytes(&reply), &host))
		abort();
	return 0;
}
