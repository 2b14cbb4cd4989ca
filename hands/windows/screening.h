/* What the system's malware scanner made of a command. */
#pragma once

enum screening { SCREENING_PASSED, SCREENING_DETECTED, SCREENING_UNAVAILABLE };
