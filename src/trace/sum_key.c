#include "trace/sum_key.h"

static const struct plan_format *find_format(const struct plan_site *site, const char *name)
{
	const struct plan_value *value = site_value(site, name);

	return value ? &value->format : NULL;
}

static void keep_captures(const struct plan_format *format, bool *is_kept)
{
	if (format_reads_capture(format))
		is_kept[format->capture] = true;
	vector_for_each(child, &format->children)
		keep_captures(child, is_kept);
}

void sum_key_captures(const struct plan_site *site, const struct sum_request *request,
		      bool *is_kept)
{
	memset(is_kept, !request, site->captures.count);
	for (size_t i = 0; request && i < request->key_value_count; i++) {
		const struct plan_format *format = find_format(site, request->key_values[i]);

		if (format)
			keep_captures(format, is_kept);
	}
}

bool sum_key_needs_process(const struct plan *plan, const struct sum_request *request)
{
	if (request->by_user_stack)
		return true;
	vector_for_each(site, &plan->sites) {
		if (!site_is_user(plan, site))
			continue;
		if (request->by_caller)
			return true;
		for (size_t i = 0; i < request->key_value_count; i++) {
			const struct plan_format *format =
				find_format(site, request->key_values[i]);

			if (format && format_shows_symbol(format))
				return true;
		}
	}
	return false;
}

/* The word that holds a field of captured bytes; `first_bit` becomes the field's place in it. */
static const struct expr *load_field(struct arena *arena, const struct capture *capture,
				     uint32_t *first_bit, uint32_t bits)
{
	const struct expr *address = expr_offset(arena, capture->source, *first_bit / 8);
	uint32_t size = 1;

	*first_bit %= 8;
	while (8 * size < *first_bit + bits)
		size *= 2;
	return size <= 8 ? expr_load(arena, address, size, capture->space) : expr_unavailable();
}

const struct expr *sum_histogram_value(struct arena *arena, const struct plan_site *site,
				       const struct sum_request *request, bool *is_signed)
{
	const struct plan_format *format = find_format(site, request->histogram_value);

	*is_signed = false;
	if (!format || !format_reads_capture(format) || format->kind > FORMAT_SYMBOL ||
	    format->kind == FORMAT_FLOAT || format->bits == 0 || format->bits > 64)
		return expr_unavailable();

	const struct capture *capture = &site->captures.items[format->capture];
	const struct expr *value = capture->source;
	uint32_t first_bit = format->first_bit;

	if (capture->kind == CAPTURE_BYTES)
		value = load_field(arena, capture, &first_bit, format->bits);
	else if (capture->kind != CAPTURE_NUMBER || first_bit > 64 - format->bits)
		return expr_unavailable();
	*is_signed = format->kind == FORMAT_SIGNED || format->is_signed;
	value = expr_bits(arena, value, first_bit, format->bits, *is_signed);
	if (format->kind == FORMAT_BIG_ENDIAN && format->bits > 8)
		return expr_swap(arena, value, format->bits / 8);
	return value;
}
