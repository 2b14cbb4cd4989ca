/* The tables that waldo itself is compiled with, as JSON, for reference/write.py. */
#include "cli/chat/slash.h"
#include "cli/records/checks.h"
#include "common/json.h"
#include "packaging/manual/manual.h"

#define MESSAGE(name, ...) name##_shape,
#define ENUMERATION(name, ...)
static const struct shape *(*const shapes[])(void) = {
#include "proto/messages/all.def"
};

#define MESSAGE(name, ...)
#define ENUMERATION(name, ...) {#name, name##_name},
static const struct {
	const char *name;
	const char *(*value_name)(int);
} enumerations[] = {
#include "proto/messages/all.def"
};

static void add_row(json_t *table, json_t *row)
{
	json_array_append_new(table, xchecked(row));
}

static json_t *flag_table(const struct flag *flags)
{
	json_t *table = json_array();

	for (const struct flag *flag = flags; flag && flag->name; flag++)
		add_row(table, json_pack("{ss ss# ss? ss}", "name", flag->name, "letter", &flag->letter,
		                         flag->letter ? 1 : 0, "value", flag->value, "help", flag->help));
	return table;
}

static json_t *command_table(void)
{
	json_t *table = json_array();

	FOR_EACH (command, commands)
		if (!command->alias)
			add_row(table, json_pack("{ss ss? ss sb so}", "name", command->name, "operands",
			                         command->operands, "summary", command->summary, "grants",
			                         command->opens_session, "flags", flag_table(command->flags)));
	return table;
}

static json_t *setting_table(void)
{
	struct setting_table settings = settings_table();
	json_t *table = json_array();

	FOR_EACH (setting, settings)
		add_row(table, json_pack("{ss ss ss? ss}", "name", setting->name, "default", setting->fallback,
		                         "variable", setting->variable, "help", setting->help));
	return table;
}

static json_t *slash_table(struct arena *arena)
{
	struct named_prompt_list slashes = slash_list(&(struct chat){0}, arena);
	json_t *table = json_array();

	FOR_EACH (slash, slashes)
		if (slash->description)
			add_row(table, message_to_json(MSG_OF(named_prompt, slash)));
	return table;
}

static json_t *service_table(struct model_services services)
{
	json_t *table = json_array();

	FOR_EACH (service, services)
		add_row(table, json_pack("{ss ss? ss? s[s*s*]}", "name", service->word ?: service->provider, "url",
		                         service->base_url, "model", service->model, "keys", service->key_variables[0],
		                         service->key_variables[1]));
	return table;
}

static json_t *check_names(struct arena *arena)
{
	struct check_table checks = checks_table(arena);
	json_t *names = json_array();

	FOR_EACH (check, checks)
		add_row(names, json_string(check->name));
	return names;
}

/* The name of a plain type, of an enumeration or of a message. */
static const char *field_type(const struct field *field)
{
	static const char *const plain[] = {[FIELD_BOOL] = "bool",
	                                    [FIELD_INT] = "int",
	                                    [FIELD_TEXT] = "string",
	                                    [FIELD_BYTES] = "bytes",
	                                    [FIELD_TEXTS] = "string"};

	for (size_t i = 0; i < countof(enumerations); i++)
		if (enumerations[i].value_name == field->value_name)
			return enumerations[i].name;
	return field->shape ? field->shape()->name : plain[field->type];
}

static json_t *message_table(void)
{
	json_t *table = json_object();

	for (size_t i = 0; i < countof(shapes); i++) {
		json_t *fields = json_array();

		for (const struct field *field = shapes[i]()->fields; field->name; field++)
			add_row(fields, json_pack("{ss ss sb sb}", "name", field->name, "type", field_type(field),
			                          "list", field->type == FIELD_TEXTS || field->type == FIELD_LIST,
			                          "required", field->required));
		json_object_set_new(table, shapes[i]()->name, fields);
	}
	return table;
}

static json_t *enumeration_table(void)
{
	json_t *table = json_object();

	for (size_t i = 0; i < countof(enumerations); i++) {
		json_t *values = json_array();

		for (int value = 0; enumerations[i].value_name(value); value++)
			add_row(values, json_string(enumerations[i].value_name(value)));
		json_object_set_new(table, enumerations[i].name, values);
	}
	return table;
}

void manual_tables(struct buf *out, struct arena *arena)
{
	OWNED(json) json_t *tables = json_object();

	json_object_set_new(tables, "commands", command_table());
	json_object_set_new(tables, "grants", flag_table(session_flags));
	json_object_set_new(tables, "settings", setting_table());
	json_object_set_new(tables, "slashes", slash_table(arena));
	json_object_set_new(tables, "services", service_table(model_services));
	json_object_set_new(tables, "named_services", service_table(named_services));
	json_object_set_new(tables, "checks", check_names(arena));
	json_object_set_new(tables, "messages", message_table());
	json_object_set_new(tables, "enumerations", enumeration_table());
	json_append(out, tables);
}
