/* The compiled filter decides every call as its table does. */
#include <errno.h>
#include <linux/seccomp.h>
#include <setjmp.h>

#include "warden/filter.h"

#include <cmocka.h>

static uint32_t interpret(const struct sock_fprog *program, const struct seccomp_data *data)
{
	uint32_t value = 0;

	for (size_t i = 0;; i++) {
		assert_true(i < program->len);
		struct sock_filter step = program->filter[i];

		switch (step.code) {
		case BPF_LD | BPF_W | BPF_ABS:
			memcpy(&value, (const char *)data + step.k, sizeof(value));
			break;
		case BPF_ALU | BPF_AND | BPF_K:
			value &= step.k;
			break;
		case BPF_JMP | BPF_JEQ | BPF_K:
			i += value == step.k ? step.jt : step.jf;
			break;
		case BPF_JMP | BPF_JGE | BPF_K:
			i += value >= step.k ? step.jt : step.jf;
			break;
		case BPF_JMP | BPF_JA:
			i += step.k;
			break;
		default:
			assert_int_equal(step.code, BPF_RET | BPF_K);
			return step.k;
		}
	}
}

static uint32_t expected(const struct filter *filter, int number, const uint64_t args[6])
{
	const struct call_rule *row = filter_match(filter, number, args);

	if (row && row->handle)
		return SECCOMP_RET_USER_NOTIF;
	if (row)
		return row->error ? SECCOMP_RET_ERRNO | (uint32_t)row->error : SECCOMP_RET_ALLOW;
	FOR_EACH (each, filter->rules)
		if (each->number == number)
			return SECCOMP_RET_ERRNO | EPERM;
	return number >= 0 && number <= 450 ? SECCOMP_RET_ALLOW : SECCOMP_RET_ERRNO | ENOSYS;
}

static void check(const struct filter *filter, int number, const uint64_t args[6])
{
	struct seccomp_data data = {.nr = number, .arch = filter->program.filter[1].k};

	memcpy(data.args, args, sizeof(data.args));
	assert_int_equal(interpret(&filter->program, &data), expected(filter, number, args));
}

/* Arguments that match the row, and all that differ from those by one bit. */
static void check_around(const struct filter *filter, const struct call_rule *row)
{
	uint64_t args[6] = {0};

	for (size_t i = 0; i < countof(row->when); i++)
		args[row->when[i].index] |= row->when[i].value;
	check(filter, row->number, args);
	for (int bit = 0; bit < 6 * 64; bit++) {
		args[bit / 64] ^= 1ULL << bit % 64;
		check(filter, row->number, args);
		args[bit / 64] ^= 1ULL << bit % 64;
	}
}

static void the_program_agrees_with_the_table(UNUSED void **state)
{
	for (unsigned traits = 0; traits < TRAIT_COMBINATIONS; traits++) {
		OWNED(arena) struct arena arena = {0};
		struct filter filter = filter_compile(traits, &arena);

		for (int number = -1; number < 1024; number++) {
			check(&filter, number, (uint64_t[6]){0});
			check(&filter, number | 0x40000000, (uint64_t[6]){0}); /* x32 */
		}
		FOR_EACH (row, filter.rules)
			check_around(&filter, row);
	}
}

static void another_architecture_is_killed(UNUSED void **state)
{
	OWNED(arena) struct arena arena = {0};
	struct filter filter = filter_compile(0, &arena);

	assert_int_equal(interpret(&filter.program, &(struct seccomp_data){.arch = 0x40000003}),
	                 SECCOMP_RET_KILL_PROCESS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(the_program_agrees_with_the_table),
	        cmocka_unit_test(another_architecture_is_killed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
