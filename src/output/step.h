/* Prints the lines that a call runs, with the variables that have changed when each begins. */
#pragma once

#include "output/call.h"

/* Set `printer` and leave the rest zero. */
struct step_printer {
	struct call_printer *printer;
	struct arena arena;
	struct table tasks;
	const struct stepping_task *last; /* whose line was printed last */
	struct text scratch;
};

void step_printer_deinit(struct step_printer *steps);
void step_printer_add(struct step_printer *steps, const struct hit *hit);
