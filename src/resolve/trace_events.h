/*
 * What the kernel's own list of trace events says, read with no tracefs: the system of each
 * tracepoint, and the parameters of each system call.
 */
#pragma once

#include "resolve/kernel_data.h"

struct trace_events {
	const char *problem;   /* why the list cannot be read, or NULL */
	struct table systems;  /* by a tracepoint's name */
	string_vector calls;   /* as "sys_read" */
	struct table metadata; /* by those, the address of a struct syscall_metadata */
	struct kernel_data data;
	struct {
		uint32_t class, name, data, flags, system, tracepoint_name;
		uint32_t number, types, parameters;
	} offsets;
	uint64_t has_tracepoint; /* the flag */
};

struct declared_parameter {
	const char *type, *name; /* as in the source */
};

typedef VECTOR(struct declared_parameter) declared_parameter_vector;

struct error *resolver_trace_events(struct resolver *resolver, const struct trace_events **out)
	MUST_CHECK;
/* Appends the parameters of a call such as "sys_read". False if they are not known. */
bool trace_events_parameters(struct resolver *resolver, const struct trace_events *events,
			     const char *call, declared_parameter_vector *out);
