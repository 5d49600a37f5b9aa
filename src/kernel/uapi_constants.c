#include "kernel/constants.h"
#include "kernel/uapi_headers.h"

const struct constant uapi_constants[] = {
#include "uapi_constants.inc"
	{0},
};
