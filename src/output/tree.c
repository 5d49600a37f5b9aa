#include "output/tree.h"

#include <inttypes.h>

#include "output/notation.h"

enum {
	INDENT = 2,
	LONGEST_CYCLE = 8, /* of calls that text folds when they repeat */
	FEWEST_FOLDED = 2,
};

/* Calls that are alike have the same functions inside them, with the same errors. */
static bool are_alike(const struct call_node *a, const struct call_node *b)
{
	if (a->hit.site != b->hit.site || a->has_returned != b->has_returned ||
	    a->is_cut != b->is_cut || a->has_failed != b->has_failed ||
	    (a->has_failed && a->result != b->result))
		return false;
	for (a = a->first_child, b = b->first_child; a && b; a = a->next, b = b->next) {
		if (!are_alike(a, b))
			return false;
	}
	return !a && !b;
}

/* `length` calls in a row, and how often the same come again right after them. */
struct cycle {
	size_t length, repeats;
};

static struct cycle find_cycle(const struct call_node *first)
{
	const struct call_node *second = first->next;

	for (size_t length = 1; second && length <= LONGEST_CYCLE;
	     length++, second = second->next) {
		size_t matched = 0;

		for (const struct call_node *a = first, *b = second; b && are_alike(a, b);
		     a = a->next, b = b->next)
			matched++;
		if (matched / length >= FEWEST_FOLDED)
			return (struct cycle){length, matched / length};
	}
	return (struct cycle){1, 0};
}

static void add_text_line(struct call_printer *printer, const struct call_node *node)
{
	CLEANUP_ARENA struct arena arena = {0};

	add_text_call(printer, node);
	if (node->has_latency) {
		text_add(printer->out, " [");
		add_duration(printer->out, node->latency_ns, false);
		text_add_char(printer->out, ']');
	}
	if (node->left_out_count || node->has_untraced_pointer)
		add_call_mark(printer, "not traced: %s",
			      describe_untraced(&arena, node, node->left_out_count));
	if (node->hit.lacks_calls)
		add_call_mark(printer, "the kernel missed some calls inside");
	text_add(printer->out, node->is_cut ? " ...\n" : "\n");
}

static void add_text_children(struct call_printer *printer, const struct call_node *parent,
			      size_t depth)
{
	struct text *out = printer->out;

	for (const struct call_node *node = parent->first_child; node;) {
		const struct cycle cycle = find_cycle(node);
		uint64_t folded_ns = 0;

		for (size_t i = 0; node && i < cycle.length; i++, node = node->next) {
			add_spaces(out, INDENT * depth);
			add_text_line(printer, node);
			add_text_children(printer, node, depth + 1);
		}
		for (size_t i = 0; node && i < cycle.length * cycle.repeats; i++, node = node->next)
			folded_ns += node->latency_ns;
		if (!cycle.repeats)
			continue;
		add_spaces(out, INDENT * depth);
		if (cycle.length == 1)
			text_printf(out, "... %zu more like it [", cycle.repeats);
		else
			text_printf(out, "... these %zu calls %zu more times [", cycle.length,
				    cycle.repeats);
		add_duration(out, folded_ns, false);
		text_add(out, "]\n");
	}
}

static void add_json_children(struct call_printer *printer, const struct call_node *parent)
{
	text_add(printer->out, ",\"calls\":[");
	for (const struct call_node *node = parent->first_child; node; node = node->next) {
		text_add(printer->out, node == parent->first_child ? "{" : ",{");
		add_json_call(printer, node);
		add_json_children(printer, node);
		text_add_char(printer->out, '}');
	}
	text_add_char(printer->out, ']');
}

static void add_spans(struct call_printer *printer, const struct call_node *root,
		      const struct call_node *node)
{
	add_call_span(printer, root, node);
	for (const struct call_node *child = node->first_child; child; child = child->next)
		add_spans(printer, root, child);
}

/* A path weighs the nanoseconds that its last call spent outside those that it made. */
static void add_folded(struct call_printer *printer, struct text *path,
		       const struct call_node *node)
{
	const char *name = call_function_name(printer, &node->hit);
	const size_t length = path->length;
	uint64_t own_ns = node->latency_ns;

	add_folded_frame(path, name, strlen(name));
	for (const struct call_node *child = node->first_child; child; child = child->next) {
		own_ns -= SMALLER(own_ns, child->latency_ns);
		add_folded(printer, path, child);
	}
	add_folded_weight(printer, path, own_ns);
	path->length = length;
}

void print_tree(struct call_printer *printer, const struct call_node *root)
{
	CLEANUP_TEXT struct text path = {0};
	struct text *out = printer->out;

	switch (printer->style->format) {
	case OUTPUT_TEXT:
		add_call_heading(printer, "call", &root->hit, call_start_ns(root));
		add_text_line(printer, root);
		add_text_children(printer, root, 1);
		if (root->hit.overflow)
			text_printf(out,
				    "  (overflow) the last %" PRIu32
				    " entries and returns found no room\n",
				    root->hit.overflow);
		add_call_stacks(printer, &root->hit);
		break;
	case OUTPUT_JSON:
		add_call_heading(printer, "call", &root->hit, call_start_ns(root));
		text_printf(out, "\"lost\":%" PRIu32, root->hit.overflow);
		add_call_stacks(printer, &root->hit);
		text_add_char(out, ',');
		add_json_call(printer, root);
		add_json_children(printer, root);
		text_add(out, "}\n");
		break;
	case OUTPUT_FOLDED:
		if (printer->style->user_stack)
			add_folded_stack(&path, &printer->values.addresses, &root->hit, STACK_USER);
		if (printer->style->kernel_stack)
			add_folded_stack(&path, &printer->values.addresses, &root->hit,
					 STACK_KERNEL);
		add_folded(printer, &path, root);
		break;
	case OUTPUT_TRACE_EVENT:
		add_spans(printer, root, root);
		break;
	}
	end_call_record(printer, &root->hit);
}
