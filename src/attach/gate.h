/* Tells when modules load, and holds each load back until its probes are in. */
#pragma once

#include <pthread.h>

#include "attach/maps.h"

/* Zeroed, it is not there: it holds nothing and tells of nothing. */
struct load_gate {
	struct gate_bpf *skeleton;
	size_t count; /* of modules */
	bool can_hold;
	struct gated_module *held; /* from gate_keep() to gate_release() */
	pthread_t nudger;
	bool has_nudger;
};

/* For the modules of those names. What the kernel does not allow is left out. */
void gate_open(struct load_gate *gate, const struct maps *maps, const string_vector *names);
void gate_close(struct load_gate *gate);
/* How many times the module with that index has got as far as its init function. */
uint32_t gate_loads(const struct load_gate *gate, size_t index);
bool gate_is_holding(const struct load_gate *gate, size_t index);
/* Whether its load is under way, and has not got to the init function. */
bool gate_is_coming(const struct load_gate *gate, size_t index);
/* Closes a link, unless a load is under way whose hold that would spoil. Gives whether it did. */
bool gate_close_link(struct load_gate *gate, int link);
/* Keeps a load waiting while there is work to do for it. Call it again at each step. */
void gate_keep(struct load_gate *gate, size_t index);
void gate_release(struct load_gate *gate, size_t index);
