/* Telling a file of secrets by its name or its first bytes. Pure, and cheap enough for every open. */
#pragma once

#include "common/base.h"

#define SECRET_HEAD_BYTES 8192 /* a key may follow a chain of certificates */

/* Whether a regular file is a secret store wherever it lies outside the project. */
bool is_secret_name(const char *path);
bool is_secret_head(struct bytes head);

/* Whether a file of the project has values to mask. */
bool may_hold_secrets(const char *path);
bool is_dotenv_name(const char *path);

struct password_table {
	const char *rows; /* what follows the header; NULL if the text is no such table */
	int column;       /* of the passwords, from 0 */
	char separator;
};

struct password_table password_table(const char *text);
