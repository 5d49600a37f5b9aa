#pragma once

/* A macro of the user ABI. */
struct constant {
	const char *name;
	long long value;
};
