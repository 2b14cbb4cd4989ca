/* For bench_audit.py: writes COUNT records in FOLDER as hands would, and prints the times as JSON. */
#include <stdio.h>

#include "hands/audit/audit.h"
#include "rules/mask.h"

#define MASKED_BYTES (32 * MIB)
#define MASKED_VALUES 100

static double masking_mib_per_second(void)
{
	OWNED(mem) char *text = xalloc(MASKED_BYTES);
	OWNED(buf) struct buf out = {0};
	struct matcher *mask = matcher_new();
	char value[40];

	for (int i = 0; i < MASKED_VALUES; i++) {
		random_hex(value, sizeof(value));
		mask_add(mask, value, 0);
	}
	for (int64_t i = 0, state = 1; i < MASKED_BYTES; i++, state = state * 48271 % INT32_MAX)
		text[i] = (char)(' ' + state % 95);

	int64_t start = clock_us();

	mask_apply(mask, (struct bytes){text, MASKED_BYTES}, &out);
	matcher_free(mask);
	return (double)MASKED_BYTES / MIB * 1e6 / (double)(clock_us() - start);
}

int main(int argc, char **argv)
{
	if (os_init(argc, argv).n != 3)
		die("usage: audit_fill FOLDER COUNT");

	int64_t count = strtoll(argv[2], NULL, 10), start = clock_us();
	struct err err;
	struct audit *audit =
	        audit_open(&(struct paths){.state = argv[1]}, &(struct settings){.audit_file_size = 64 * MIB}, &err);
	int64_t opened = clock_us();

	for (int64_t i = 0; audit && i < count; i++)
		if (!audit_write(audit,
		                 MSG(audit_request, "0123456789abcdef", i, "brain", "shell",
		                     STRS("bash", "-c", "make -j8 test"), "/home/user/project", .approved_by = "policy",
		                     .tier = "linux"),
		                 &err))
			die("%s", err.text);
	if (!audit)
		die("%s", err.text);

	double each = (double)(clock_us() - opened) / (double)count;

	audit_close(audit);
	printf("{\"open_us\": %d, \"write_us\": %.1f, \"mask\": %.0f}\n", (int)(opened - start), each,
	       masking_mib_per_second());
	return 0;
}
