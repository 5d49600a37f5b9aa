/* The constants of the user ABI, as the build has found them in the headers. */
#pragma once

#include "arch/constant.h"

#define CONSTANT(name) {#name, name},

/* Each is in the order of its headers, and ends with an entry that has no name. */
extern const struct constant uapi_constants[], socket_constants[];
