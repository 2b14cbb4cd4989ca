/* Whatever a listing or a catalogue says, its names are safe, its limits are sane and no cost is negative. */
#include "brain/models/card.h"
#include "brain/models/known.h"
#include "brain/models/source.h"
#include "brain/providers/wire.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(json_t *cards)
{
	EACH_ITEM (card, cards) {
		struct bytes name = wire_bytes(card, "id");

		card_merge(card, json_array_get(cards, 0));

		struct model_facts facts =
		        known_facts(card, &(struct endpoint){"openai", "some"}, &(struct settings){0});

		if (!name.n || name.n != strlen(name.at) || strpbrk(name.at, "\033\n") || facts.window < 0 ||
		    facts.reply < 0 ||
		    card_cost(wire_at(card, "prices"), (struct card_tokens){300000, 1000, 10, 10}) < 0)
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(json) json_t *document = json_parse_sent((struct bytes){(const char *)data, size});
	OWNED(json) json_t *cards = cards_of_listing(document);
	OWNED(json) json_t *services = source_read_catalogue(document);

	check(cards);
	EACH_ITEM (service, services)
		check(wire_at(service, "cards"));
	return 0;
}
