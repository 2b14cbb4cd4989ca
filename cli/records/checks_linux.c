#include "cli/records/checks.h"

struct check_table checks_of_system(void)
{
	static const struct check checks[] = {
	        {"hands", check_denials, UNPROVED, AFTER_SERVICE},   {"brain", check_denials, UNPROVED, AFTER_SERVICE},
	        {"gate", check_denials, UNPROVED, AFTER_SERVICE},    {"warden", check_denials, UNPROVED, AFTER_SERVICE},
	        {"command", check_denials, UNPROVED, AFTER_SERVICE},
	};

	return (struct check_table){checks, countof(checks)};
}

struct check_table checks_of_opt_in_tier(void)
{
	return (struct check_table){0};
}
