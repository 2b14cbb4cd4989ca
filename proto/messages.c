/* Turns the declarations in messages/ into the tables that shape.c and pack.c read. */
#include "proto/messages.h"

#define MESSAGE(name, ...) \
	const struct shape *name##_shape(void) \
	{ \
		typedef struct name self; \
		static const struct field fields[] = {__VA_ARGS__{0}}; \
		static const struct shape shape = {#name, sizeof(self), fields}; \
		return &shape; \
	}
#define ENUMERATION(name, ...) \
	const char *name##_name(int value) \
	{ \
		static const char *const names[] = {__VA_ARGS__}; \
		return value >= 0 && (size_t)value < countof(names) ? names[value] : NULL; \
	}
#define VALUE(constant, text) [constant] = (text),
#define FIELD(type, name, required) {#name, FIELD_##type, required, offsetof(self, name)},
#define ENUM(kind, name) {#name, FIELD_ENUM, false, offsetof(self, name), NULL, kind##_name},
#define ONE(kind, name) {#name, FIELD_ONE, false, offsetof(self, name), kind##_shape},
#define LIST(kind, name) {#name, FIELD_LIST, false, offsetof(self, name), kind##_shape},

#include "proto/messages/all.def"
