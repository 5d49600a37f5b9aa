/* Shows a captured value by its format tree, as text or as JSON. */
#pragma once

#include "output/address.h"
#include "output/remarks.h"
#include "output/style.h"

struct value_printer {
	enum syntax syntax;
	bool color;
	struct address_printer addresses;
	struct error_text {
		int64_t result;
		const char *name;
		struct text text;
	} last_error;           /* the last result that was an error, as it was shown */
	struct remarks remarks; /* in JSON they gather here until the caller takes them */
};

void value_printer_init(struct value_printer *printer, const struct output_style *style,
			struct symbolizer *symbolizer);
void value_printer_deinit(struct value_printer *printer);

typedef void value_function(struct text *out, struct value_printer *printer, const struct hit *hit,
			    const struct plan_value *value);

value_function add_value;
/* add_value(), or a function that shows this value the same and has less to decide. */
value_function *value_function_for(const struct plan_value *value);
