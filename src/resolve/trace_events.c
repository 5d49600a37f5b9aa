#include "resolve/trace_events.h"

#include "arch/convention.h"
#include "arch/syscalls.h"

enum {
	MAX_EVENTS = 1 << 16
};

static bool find_layout(struct btf_info *btf, struct trace_events *events)
{
	const struct enumerator *flag = NULL;
	uint32_t list;
	bool is_signed;

	error_destroy(btf_info_enumerator(btf, "TRACE_EVENT_FL_TRACEPOINT", &flag, &is_signed));
	events->has_tracepoint = flag ? flag->value : 0;
	/* A kernel without the events of system calls lacks these, and has no use for them. */
	btf_info_offset(btf, "syscall_metadata", "syscall_nr", &events->offsets.number);
	btf_info_offset(btf, "syscall_metadata", "types", &events->offsets.types);
	btf_info_offset(btf, "syscall_metadata", "args", &events->offsets.parameters);
	return flag && btf_info_offset(btf, "trace_event_call", "list", &list) && !list &&
	       btf_info_offset(btf, "trace_event_call", "class", &events->offsets.class) &&
	       btf_info_offset(btf, "trace_event_call", "name", &events->offsets.name) &&
	       btf_info_offset(btf, "trace_event_call", "data", &events->offsets.data) &&
	       btf_info_offset(btf, "trace_event_call", "flags", &events->offsets.flags) &&
	       btf_info_offset(btf, "trace_event_class", "system", &events->offsets.system) &&
	       btf_info_offset(btf, "tracepoint", "name", &events->offsets.tracepoint_name);
}

/* An event has either a tracepoint or a name, in one union. */
static void add_event(struct trace_events *events, struct arena *arena, uint64_t event)
{
	const struct kernel_data *data = &events->data;
	const uint64_t class = kernel_data_pointer(data, event + events->offsets.class);
	const char *system = kernel_data_name(data, arena, class + events->offsets.system);
	uint64_t flags, place = event + events->offsets.name;

	kernel_data_number(data, event + events->offsets.flags, sizeof(uint32_t), &flags);
	if (flags & events->has_tracepoint)
		place = kernel_data_pointer(data, place) + events->offsets.tracepoint_name;

	const char *name = system ? kernel_data_name(data, arena, place) : NULL;

	if (name && flags & events->has_tracepoint) {
		*table_slot_string(arena, &events->systems, name) = (void *)system;
	} else if (name && equals(system, "syscalls") && starts_with(name, "sys_enter_") &&
		   events->offsets.types) {
		name = arena_printf(arena, "sys%s", name + strlen("sys_enter"));
		vector_push(arena, &events->calls, name);
		*table_slot_string(arena, &events->metadata, name) = arena_new(
			arena, uint64_t, kernel_data_pointer(data, event + events->offsets.data));
	}
}

/* The running kernel has freed the array that a file has, and has a list with the modules' too. */
static struct error *read_running(struct resolver *resolver, struct trace_events *events)
{
	uint64_t head;

	TRY(kernel_data_running(resolver, "ftrace_events", &events->data, &head));

	uint64_t event = kernel_data_pointer(&events->data, head);

	for (size_t i = 0; event != head; i++) {
		if (!event || i == MAX_EVENTS)
			return error_new("the list changed while it was read");
		add_event(events, &resolver->arena, event);
		event = kernel_data_pointer(&events->data, event);
	}
	return NULL;
}

static bool read_file(struct arena *arena, struct image *vmlinux, struct trace_events *events)
{
	const struct symbol *start = symbol_table_find(vmlinux->symbols, "__start_ftrace_events");
	const struct symbol *stop = symbol_table_find(vmlinux->symbols, "__stop_ftrace_events");

	events->data = (struct kernel_data){.file = vmlinux->binary};
	if (!vmlinux->binary || !start || !stop ||
	    stop->address - start->address > WORD_SIZE * MAX_EVENTS ||
	    !kernel_data_pointer(&events->data, start->address))
		return false;
	for (uint64_t at = start->address; at < stop->address; at += WORD_SIZE)
		add_event(events, arena, kernel_data_pointer(&events->data, at));
	return true;
}

struct error *resolver_trace_events(struct resolver *resolver, const struct trace_events **out)
{
	struct image *vmlinux;
	struct btf_info *btf;

	*out = resolver->trace_events;
	if (*out)
		return NULL;
	TRY(image_vmlinux(resolver, &vmlinux));
	TRY(image_btf(resolver, vmlinux, &btf));

	struct trace_events *events = arena_alloc(&resolver->arena, 1, sizeof(*events));

	*out = resolver->trace_events = events;
	if (!btf || !find_layout(btf, events)) {
		events->problem = "there is no BTF that describes it";
		return NULL;
	}

	CLEANUP_ERROR struct error *error = read_running(resolver, events);

	if (error && !read_file(&resolver->arena, vmlinux, events))
		events->problem = arena_strdup(&resolver->arena, error->message);
	return NULL;
}

/* A call that only 32-bit programs can make has no event, but a symbol for its metadata. */
static uint64_t find_metadata(struct resolver *resolver, const struct trace_events *events,
			      const char *call)
{
	const uint64_t *listed = table_get_string(&events->metadata, call);
	const char *name =
		arena_printf(&resolver->arena, "__syscall_meta_%s", call + strlen("sys"));
	struct image *vmlinux = NULL;
	uint64_t address = 0;

	if (listed)
		return *listed;
	if (!events->data.file) {
		error_destroy(
			kernel_data_running(resolver, name, &(struct kernel_data){0}, &address));
		return address;
	}
	error_destroy(image_vmlinux(resolver, &vmlinux));

	const struct symbol *symbol = vmlinux ? symbol_table_find(vmlinux->symbols, name) : NULL;

	return symbol ? symbol->address : 0;
}

bool trace_events_parameters(struct resolver *resolver, const struct trace_events *events,
			     const char *call, declared_parameter_vector *out)
{
	const struct kernel_data *data = &events->data;
	const uint64_t metadata = events->problem || !events->offsets.types
					  ? 0
					  : find_metadata(resolver, events, call);
	struct arena *arena = &resolver->arena;
	uint64_t count;

	/* The count follows the call's number. It is an int, or in newer kernels the low 7 bits of
	 * a byte. */
	if (!metadata ||
	    !kernel_data_number(data, metadata + events->offsets.number + sizeof(int), 1, &count))
		return false;
	count &= 0x7f;
	if (count > SYSCALL_ARGUMENTS)
		return false;

	const uint64_t types = kernel_data_pointer(data, metadata + events->offsets.types);
	const uint64_t names = kernel_data_pointer(data, metadata + events->offsets.parameters);

	for (uint64_t i = 0; i < count; i++) {
		const struct declared_parameter parameter = {
			kernel_data_name(data, arena, types + i * WORD_SIZE),
			kernel_data_name(data, arena, names + i * WORD_SIZE)};

		if (!parameter.type || !parameter.name)
			return false;
		vector_push(arena, out, parameter);
	}
	return true;
}
