/* What waldo-container does; see main.c. */
#pragma once

#include "common/os/os.h"

bool container_probe(const char *canary, const char *folder, struct err *err);
bool container_test_scanner(struct err *err);
bool container_test_loopback(struct err *err);
bool container_test_devices(struct err *err);
bool container_withdraw(struct err *err);
