/* Turns the declarations in messages/ into C types.
 *
 * MESSAGE(name, fields) gives `struct name` and name_shape(). ENUMERATION(name, values) gives
 * `enum name` and name_name(); a value travels as its string. A field that is absent reads as
 * zero, NULL, empty or the first value; a NEED_ field must be there. A STRING holds no NUL. */
#pragma once

#include "proto/shape.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define MESSAGE(name, ...) \
	struct name { \
		__VA_ARGS__ \
	}; \
	struct name##_list { \
		struct name *at; \
		size_t n; \
	}; \
	const struct shape *name##_shape(void);
#define ENUMERATION(name, ...) \
	enum name { __VA_ARGS__ }; \
	const char *name##_name(int value);
#define VALUE(constant, text) constant,
#define FIELD(type, name, required) FIELD_TYPE_##type name;
#define FIELD_TYPE_BOOL bool
#define FIELD_TYPE_INT int64_t
#define FIELD_TYPE_TEXT const char *
#define FIELD_TYPE_BYTES struct bytes
#define FIELD_TYPE_TEXTS struct strs
#define ENUM(kind, name) enum kind name;
#define ONE(kind, name) struct kind name;
#define LIST(kind, name) struct kind##_list name;
/* NOLINTEND(bugprone-macro-parentheses) */

#include "proto/messages/all.def"
