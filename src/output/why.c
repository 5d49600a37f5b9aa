#include "output/why.h"

#include <inttypes.h>

#include "arch/syscalls.h"

static const struct call_node *origin_of(const struct error_path *path)
{
	return path->calls.items[path->calls.count - 1];
}

static bool is_uncertain(const struct error_path *path)
{
	vector_for_each(node, &path->calls) {
		if ((*node)->doubt)
			return true;
	}
	return path->doubt;
}

static void add_shell_word(struct text *out, const char *word)
{
	text_add_char(out, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			text_add(out, "'\\''");
		else
			text_add_char(out, *word);
	}
	text_add_char(out, '\'');
}

/* The command that looks into the calls of the origin which fail in the same way. */
static const char *command_for(const struct call_printer *printer, struct arena *arena,
			       const char *option, const struct call_node *origin)
{
	const struct plan_site *site = call_site_of(printer, &origin->hit);
	const char *name = site->place.symbol, *error = call_errno_name(printer, origin);
	CLEANUP_TEXT struct text command = {0}, root = {0};
	enum syscall_abi abi;

	text_add(&command, "varsnoop ");
	if (site_is_user(printer->plan, site)) {
		text_add(&command, "-x ");
		add_shell_word(&command, printer->plan->images.items[site->image].name);
		text_add_char(&command, ' ');
	} else {
		name = arch->syscalls->of_symbol(name, &abi) ?: name;
	}
	text_add_bytes(&root, name, site->is_go ? strlen(name) : strcspn(name, ".(@"));
	if (error)
		text_printf(&root, "%%return if $retval == -%s", error);
	else if (origin->has_result)
		text_printf(&root, "%%return if $retval == %" PRId64, origin->result);
	text_printf(&command, "%s ", option);
	add_shell_word(&command, text_string(&root));
	return arena_strdup(arena, text_string(&command));
}

static void add_text_origin(struct call_printer *printer, const struct error_path *path)
{
	const struct call_node *origin = origin_of(path);
	CLEANUP_ARENA struct arena arena = {0};
	struct text *out = printer->out;

	text_add(out, path->doubt          ? "  followed as far as "
		      : is_uncertain(path) ? "  it may have begun in "
					   : "  it began in ");
	add_name(out, call_function_name(printer, &origin->hit));
	if (origin->untraced.count || origin->has_untraced_pointer)
		add_call_mark(printer, "not traced: %s",
			      describe_untraced(&arena, origin, origin->untraced.count));
	else if (path->doubt)
		add_call_mark(printer, "uncertain: %s", path->doubt);
	if (origin->parent && (origin->left_out_count || origin->has_untraced_pointer)) {
		text_add(out, "\n  to go on from there: ");
		add_name(out, command_for(printer, &arena, "--why", origin));
	}
	text_add(out, "\n  for the line: ");
	add_name(out, command_for(printer, &arena, "--step", origin));
	text_add_char(out, '\n');
}

static void print_text(struct call_printer *printer, const struct error_path *path)
{
	const struct call_node *root = path->calls.items[0];
	const char *error = call_errno_name(printer, root);
	struct text *out = printer->out;

	add_call_heading(printer, "why", &root->hit, root->hit.time_ns);
	add_name(out, call_function_name(printer, &root->hit));
	text_printf(out, " %s%s%s\n", root->hit.is_at_jump ? "may have failed" : "failed",
		    error ? " with " : "", error ?: "");
	vector_for_each(item, &path->calls) {
		const struct call_node *node = *item;

		text_add(out, "  ");
		add_text_call(printer, node);
		if (node->source && node != root) {
			text_add(out, ", called at ");
			add_name(out, node->source);
			text_add(out, node->inlined_in ? " in " : "");
			add_name(out, node->inlined_in ?: "");
		}
		if (node->doubt)
			add_call_mark(printer, "uncertain: %s", node->doubt);
		text_add_char(out, '\n');
	}
	add_call_stacks(printer, &root->hit);
	add_text_origin(printer, path);
}

static void print_json(struct call_printer *printer, const struct error_path *path)
{
	const struct call_node *root = path->calls.items[0], *origin = origin_of(path);
	CLEANUP_ARENA struct arena arena = {0};
	struct text *out = printer->out;

	add_call_heading(printer, "why", &root->hit, root->hit.time_ns);
	text_add(out, "\"errno\":");
	add_json_string(out, call_errno_name(printer, root));
	add_json_member(out, "origin",
			is_uncertain(path) ? NULL : call_function_name(printer, &origin->hit));
	add_json_member_if_set(out, "uncertain", path->doubt);
	add_json_member(out, "step", command_for(printer, &arena, "--step", origin));
	add_call_stacks(printer, &root->hit);
	remarks_flag(&printer->values.remarks, "$origin", is_uncertain(path) ? FLAG_UNCERTAIN : 0);
	add_remarks(out, &printer->values.remarks);
	vector_for_each(node, &path->calls) {
		text_add(out, *node == root ? ",\"path\":[{" : ",{");
		add_json_call(printer, *node);
		text_add_char(out, '}');
	}
	text_add(out, "]}\n");
}

static void add_folded(struct call_printer *printer, const struct error_path *path)
{
	const char *error = call_errno_name(printer, path->calls.items[0]) ?: "failed";
	CLEANUP_TEXT struct text frames = {0};

	add_folded_frame(&frames, error, strlen(error));
	vector_for_each(node, &path->calls) {
		const char *name = call_function_name(printer, &(*node)->hit);

		add_folded_frame(&frames, name, strlen(name));
	}
	if (is_uncertain(path))
		text_add(&frames, "[uncertain];");
	add_folded_weight(printer, &frames, 1);
}

void print_error_path(struct call_printer *printer, const struct error_path *path)
{
	switch (printer->style->format) {
	case OUTPUT_TEXT:
		print_text(printer, path);
		break;
	case OUTPUT_JSON:
		print_json(printer, path);
		break;
	case OUTPUT_FOLDED:
		add_folded(printer, path);
		break;
	case OUTPUT_TRACE_EVENT:
		vector_for_each(node, &path->calls) {
			struct call_node shown = **node;

			shown.doubt = shown.doubt ?: *node == origin_of(path) ? path->doubt : NULL;
			add_call_span(printer, path->calls.items[0], &shown);
		}
		break;
	}
	end_call_record(printer, &path->calls.items[0]->hit);
}
