/* Compiles the rules. libseccomp cannot: rows here are ordered, and calls newer than these tables are refused. */
#include "warden/filter.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <unistd.h>

#include "warden/net.h"

#if defined(__x86_64__) && !defined(__ILP32__)
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__) && !defined(__AARCH64EB__)
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#else
#error "the Linux sandbox knows the system calls of x86-64 and arm64 only"
#endif

/* The last call of Linux 6.1. Any later one needs a row to be allowed; so would x32's, which lie far above. */
#define LAST_KNOWN_CALL SYS_set_mempolicy_home_node

struct code {
	struct sock_filter *at;
	size_t n;
	struct arena *arena;
};

/* Consecutive numbers that are decided alike: by `rows`, or with none by `verdict`. */
struct span {
	uint32_t first, verdict;
	struct call_rules rows;
};

struct spans {
	struct span *at;
	size_t n;
};

static size_t emit(struct code *code, uint16_t operation, uint32_t operand)
{
	*LIST_PUSH(code->arena, *code) = (struct sock_filter){.code = operation, .k = operand};
	return code->n - 1;
}

static uint32_t verdict_of(const struct call_rule *row)
{
	if (row->handle)
		return SECCOMP_RET_USER_NOTIF;
	return row->error ? SECCOMP_RET_ERRNO | (uint32_t)row->error : SECCOMP_RET_ALLOW;
}

static bool is_unconditional(const struct call_rule *row)
{
	return !row->when[0].mask && !row->when[1].mask && !row->when[2].mask;
}

static void emit_half(struct code *code, size_t offset, uint32_t mask, uint32_t value)
{
	if (!mask)
		return;
	emit(code, BPF_LD | BPF_W | BPF_ABS, (uint32_t)offset);
	if (mask != UINT32_MAX)
		emit(code, BPF_ALU | BPF_AND | BPF_K, mask);
	emit(code, BPF_JMP | BPF_JEQ | BPF_K, value);
}

static void emit_row(struct code *code, const struct call_rule *row)
{
	size_t start = code->n;

	for (const struct arg_test *test = row->when; test < row->when + countof(row->when); test++) {
		size_t offset = offsetof(struct seccomp_data, args) + (size_t)test->index * sizeof(uint64_t);

		emit_half(code, offset, (uint32_t)test->mask, (uint32_t)test->value);
		emit_half(code, offset + sizeof(uint32_t), (uint32_t)(test->mask >> 32), (uint32_t)(test->value >> 32));
	}
	size_t last = emit(code, BPF_RET | BPF_K, verdict_of(row));

	for (size_t i = start; i < last; i++)
		if (BPF_CLASS(code->at[i].code) == BPF_JMP)
			code->at[i].jf = (uint8_t)(last - i);
}

static void emit_span(struct code *code, const struct span *span)
{
	FOR_EACH (row, span->rows) {
		emit_row(code, row);
		if (is_unconditional(row))
			return;
	}
	emit(code, BPF_RET | BPF_K, span->verdict);
}

/* A binary search on the call's number. A conditional jump reaches 255 instructions; farther takes two. */
static void emit_search(struct code *code, const struct span *spans, size_t n)
{
	if (n == 1) {
		emit_span(code, spans);
		return;
	}
	struct code lower = {.arena = code->arena};
	size_t test = emit(code, BPF_JMP | BPF_JGE | BPF_K, spans[n / 2].first);

	emit_search(&lower, spans, n / 2);
	if (lower.n <= UINT8_MAX) {
		code->at[test].jt = (uint8_t)lower.n;
	} else {
		code->at[test].jf = 1;
		emit(code, BPF_JMP | BPF_JA, (uint32_t)lower.n);
	}
	FOR_EACH (instruction, lower)
		*LIST_PUSH(code->arena, *code) = *instruction;
	emit_search(code, spans + n / 2, n - n / 2);
}

static struct span span_of(uint32_t number, struct call_rules rows, uint32_t unlisted)
{
	if (rows.n == 0)
		return (struct span){number, number <= LAST_KNOWN_CALL ? unlisted : SECCOMP_RET_ERRNO | ENOSYS};
	if (is_unconditional(rows.at))
		return (struct span){number, verdict_of(rows.at)};
	return (struct span){number, SECCOMP_RET_ERRNO | EPERM, rows};
}

static struct spans spans_of(struct call_rules rules, uint32_t unlisted, struct arena *arena)
{
	const struct call_rule *row = rules.at, *end = rules.at + rules.n;
	struct spans spans = {0};
	bool beyond = false;

	for (uint32_t number = 0; !beyond; number++) {
		struct call_rules rows = {row, 0};

		beyond = row == end && number > LAST_KNOWN_CALL;
		for (; row < end && row->number == (int)number; row++)
			rows.n++;
		struct span span = span_of(number, rows, unlisted), *last = spans.n ? &spans.at[spans.n - 1] : NULL;

		if (!last || last->rows.n || span.rows.n || last->verdict != span.verdict)
			*LIST_PUSH(arena, spans) = span;
	}
	return spans;
}

/* An insertion sort, since rows of one number must keep their order. */
static struct call_rules select_rules(const struct call_rules *tables, unsigned traits, struct arena *arena)
{
	struct {
		struct call_rule *at;
		size_t n;
	} chosen = {0};

	for (const struct call_rules *table = tables; table->at; table++) {
		FOR_EACH (row, *table) {
			if ((row->with & traits) != row->with || (row->without & traits))
				continue;
			struct call_rule *slot = LIST_PUSH(arena, chosen);

			for (; slot > chosen.at && slot[-1].number > row->number; slot--)
				*slot = slot[-1];
			*slot = *row;
		}
	}
	return (struct call_rules){chosen.at, chosen.n};
}

/* `tables` ends with an empty one. */
static struct filter compile(const struct call_rules *tables, unsigned traits, uint32_t unlisted, struct arena *arena)
{
	struct call_rules rules = select_rules(tables, traits, arena);
	struct spans spans = spans_of(rules, unlisted, arena);
	struct code code = {.arena = arena};

	emit(&code, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch));
	size_t test = emit(&code, BPF_JMP | BPF_JEQ | BPF_K, NATIVE_ARCH);

	code.at[test].jt = 1;
	emit(&code, BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
	emit(&code, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
	emit_search(&code, spans.at, spans.n);
	return (struct filter){rules, {(unsigned short)code.n, code.at}};
}

struct filter filter_of_command(unsigned traits, struct arena *arena)
{
	const struct call_rules tables[] = {open_rules, append_rules, name_rules,    attribute_rules, signal_rules,
	                                    sysv_rules, ioctl_rules,  refusal_rules, net_rules,       {0}};

	return compile(tables, traits, SECCOMP_RET_ALLOW, arena);
}

bool filter_warden(void)
{
	OWNED(arena) struct arena arena = {0};
	struct filter filter = compile((struct call_rules[]){own_rules, {0}}, 0, SECCOMP_RET_ERRNO | EPERM, &arena);

	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter.program) == 0;
}

static bool matches(const struct call_rule *row, const uint64_t args[6])
{
	for (const struct arg_test *test = row->when; test < row->when + countof(row->when); test++)
		if ((args[test->index] & test->mask) != test->value)
			return false;
	return true;
}

const struct call_rule *filter_match(const struct filter *filter, int number, const uint64_t args[6])
{
	FOR_EACH (row, filter->rules)
		if (row->number == number && matches(row, args))
			return row;
	return NULL;
}
