/* What is known of one model, read from whichever way its source spells it. Pure.
 *
 * A card is a JSON object, in which all but `id` may be absent:
 *
 *   {"id", "aliases": [name],
 *    "window", "input_limit", "reply": tokens,
 *    "ceiling": the window that it was trained for, where the server gives it a smaller one unless told otherwise,
 *    "chat", "tools", "images", "reasoning": booleans,
 *    "own": the server runs the model itself, "remote": it passes requests on,
 *    "prices": {"input", "output", "cache_read"?, "cache_write"?, "tiers"?: [{"above": tokens, and the same four}]}}
 *
 * Prices are dollars for a million tokens. */
#pragma once

#include "common/json.h"

#define CARD_MAX_NAME_BYTES 256
#define CARD_ANY_NAME "*" /* an alias of the only model of a server that ignores the name */

/* A provider's listing as an array of cards. NULL if the document is no listing. */
json_t *cards_of_listing(const json_t *document);

/* One entry of a listing or of the catalogue. NULL if it has no usable name. */
json_t *card_of(const json_t *entry);

/* Adds what another document about that model says, where the card says nothing yet. */
void card_add(json_t *card, const json_t *entry);

/* Fills the gaps of a listing's card from the catalogue's. */
void card_merge(json_t *card, json_t *lesser);

/* In millionths of a dollar. `input` includes the two kinds of cached tokens. */
struct card_tokens {
	int64_t input, cache_read, cache_write, output;
};

int64_t card_cost(const json_t *prices, struct card_tokens tokens);
bool card_is_free(const json_t *prices);

/* Dollars as millionths, such that only nothing comes to zero. */
int64_t card_millionths(double dollars);
