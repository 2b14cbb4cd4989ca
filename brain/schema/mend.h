/* Reads a call's arguments as the model plainly meant them. */
#pragma once

#include "brain/schema/schema.h"

/* Parses them, and changes each value that the schema refuses if just one other reading of it fits. What is left is
 * for schema_check to refuse. Only under SCHEMA_CLOSED are other agents' names for an argument known. */
json_t *mend_arguments(const json_t *schema, struct bytes text, enum schema_objects objects, struct err *err);
