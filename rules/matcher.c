#include "rules/matcher.h"

#include <sodium.h>

#include "common/store/vault.h"

#define ROOT 0 /* also "none", since the root is nobody's child */
#define FILTER_BITS 16

/* The first bytes of some value. */
struct node {
	uint32_t child, sibling;
	uint32_t fallback; /* the longest end of those bytes that is a node too */
	uint32_t found;    /* the length of the longest match that ends here */
	uint32_t reach;    /* the same, with its lead */
	char byte;
};

struct matcher {
	struct node *nodes;
	size_t count, room, longest;
	bool linked;

	/* A bit for the hash of each value's start, so that most of a text never enters the tree. */
	uint8_t filter[(1 << FILTER_BITS) / 8];
};

static uint32_t hash_start(const char *at)
{
	uint32_t front, back;

	memcpy(&front, at, sizeof(front));
	memcpy(&back, at + SECRET_MASKED_FROM - sizeof(back), sizeof(back));
	return (front * 0x9e3779b1U + back * 0x85ebca6bU) >> (32 - FILTER_BITS);
}

static bool may_start(const struct matcher *matcher, const char *at)
{
	uint32_t hash = hash_start(at);

	return matcher->filter[hash / 8] & 1 << hash % 8;
}

static uint32_t add_node(struct matcher *matcher, struct node node)
{
	if (matcher->count == matcher->room) {
		matcher->room = matcher->room ? 2 * matcher->room : 64;
		matcher->nodes = xgrow(matcher->nodes, matcher->room, sizeof(node));
	}
	matcher->nodes[matcher->count] = node;
	return (uint32_t)matcher->count++;
}

struct matcher *matcher_new(void)
{
	struct matcher *matcher = xalloc(sizeof(*matcher));

	add_node(matcher, (struct node){0});
	return matcher;
}

void matcher_free(struct matcher *matcher)
{
	sodium_memzero(matcher->nodes, matcher->count * sizeof(*matcher->nodes));
	free(matcher->nodes);
	free(matcher);
}

size_t matcher_longest(const struct matcher *matcher)
{
	return matcher->longest;
}

static uint32_t child_of(const struct node *nodes, uint32_t parent, char byte)
{
	uint32_t child = nodes[parent].child;

	while (child && nodes[child].byte != byte)
		child = nodes[child].sibling;
	return child;
}

bool matcher_add(struct matcher *matcher, struct bytes value, size_t lead)
{
	uint32_t at = ROOT;

	if (lead > value.n || value.n - lead < SECRET_MASKED_FROM)
		return false;
	for (uint32_t i = 0, child; i < value.n; i++, at = child) {
		if ((child = child_of(matcher->nodes, at, value.at[i])))
			continue;
		child = add_node(matcher, (struct node){.sibling = matcher->nodes[at].child, .byte = value.at[i]});
		matcher->nodes[at].child = child;
	}
	if (matcher->nodes[at].found >= value.n - lead)
		return false;

	uint32_t hash = hash_start(value.at);

	matcher->filter[hash / 8] |= (uint8_t)(1 << hash % 8);
	matcher->linked = false;
	matcher->nodes[at].found = (uint32_t)(value.n - lead);
	matcher->nodes[at].reach = (uint32_t)value.n;
	matcher->longest = value.n > matcher->longest ? value.n : matcher->longest;
	return true;
}

static uint32_t step(const struct node *nodes, uint32_t at, char byte)
{
	uint32_t next;

	while (!(next = child_of(nodes, at, byte)) && at != ROOT)
		at = nodes[at].fallback;
	return next;
}

/* Breadth first, since a fallback is always less deep. */
static void link_fallbacks(struct matcher *matcher)
{
	OWNED(mem) uint32_t *queue = xalloc(matcher->count * sizeof(*queue));
	struct node *nodes = matcher->nodes;

	for (size_t next = 0, queued = 1; next < queued; next++) {
		uint32_t parent = queue[next];

		for (uint32_t child = nodes[parent].child; child; child = nodes[child].sibling) {
			struct node *node = &nodes[child];

			node->fallback = parent == ROOT ? ROOT : step(nodes, nodes[parent].fallback, node->byte);
			if (node->found < nodes[node->fallback].found)
				node->found = nodes[node->fallback].found;
			if (node->reach < nodes[node->fallback].reach)
				node->reach = nodes[node->fallback].reach;
			queue[queued++] = child;
		}
	}
	matcher->linked = true;
}

static void add_span(struct matches *matches, struct stretch span)
{
	for (; matches->n && matches->at[matches->n - 1].end > span.start; matches->n--) {
		const struct stretch *before = &matches->at[matches->n - 1];

		span.start = before->start < span.start ? before->start : span.start;
		span.from = before->from < span.from ? before->from : span.from;
	}
	if (matches->n == matches->room) {
		matches->room = matches->room ? 2 * matches->room : 16;
		matches->at = xgrow(matches->at, matches->room, sizeof(span));
	}
	matches->at[matches->n++] = span;
}

void matches_release(struct matches *matches)
{
	free(matches->at);
}

struct matches matcher_scan(struct matcher *matcher, struct bytes text)
{
	const struct node *nodes = matcher->nodes;
	struct matches matches = {0};
	uint32_t at = ROOT;

	if (!matcher->longest)
		return matches;
	if (!matcher->linked)
		link_fallbacks(matcher);
	for (size_t i = 0; i < text.n; i++) {
		while (at == ROOT && i + SECRET_MASKED_FROM <= text.n && !may_start(matcher, text.at + i))
			i++;
		at = step(nodes, at, text.at[i]);
		if (nodes[at].found)
			add_span(&matches, (struct stretch){i + 1 - nodes[at].found, i + 1, i + 1 - nodes[at].reach});
	}
	return matches;
}
