#include "kernel/constants.h"
#include "kernel/socket_headers.h"

const struct constant socket_constants[] = {
#include "socket_constants.inc"
	{0},
};
