/* Shows a captured value by its format tree, as text or as JSON. */
#pragma once

#include "output/leaf.h"

void value_printer_init(struct value_printer *printer, const struct output_style *style,
			struct symbolizer *symbolizer);
void value_printer_deinit(struct value_printer *printer);

typedef void value_function(struct text *out, struct value_printer *printer, const struct hit *hit,
			    const struct plan_value *value);

value_function add_value;
/* add_value(), or a function that shows this value the same and has less to decide. */
value_function *value_function_for(const struct plan_value *value);
