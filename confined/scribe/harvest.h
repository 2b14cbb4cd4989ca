/* Which of a file's values are secrets, as its reader comes upon them. */
#pragma once

#include "proto/messages.h"
#include "rules/secrets.h"

/* Set the first two. */
struct harvest {
	struct arena *arena;
	struct secret_signs signs;
	struct mask_value_list secrets;
};

/* A password. `lead` is what stands before it in the file. */
void harvest_password(struct harvest *harvest, struct bytes lead, struct bytes value);

/* A variable or a setting, which may be a secret, or hold some. */
void harvest_setting(struct harvest *harvest, const char *name, struct bytes lead, const char *value);

void harvest_dotenv(struct harvest *harvest, const char *text); /* dotenv.c */
