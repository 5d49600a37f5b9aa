#include "arch/machine.h"

#include "arch/architecture.h"

enum {
	POINTER_SEARCH = 60 /* steps before a call */
};

static int compare_address(const void *key, const void *item)
{
	return COMPARE(*(const uint64_t *)key, ((const struct machine_step *)item)->address);
}

const struct machine_step *machine_step_at(const machine_code *steps, uint64_t address)
{
	return steps->count ? bsearch(&address, steps->items, steps->count, sizeof(*steps->items),
				      compare_address)
			    : NULL;
}

const struct machine_step *machine_steps_end(const machine_code *steps,
					     const struct machine_step *first, size_t size)
{
	const struct machine_step *step = first;

	while (step && step < steps->items + steps->count && step->address < first->address + size)
		step++;
	return step;
}

int64_t machine_pointer_slot(const machine_code *steps, const struct machine_step *call)
{
	struct machine_operand pointer = call->to;

	for (const struct machine_step *step = call; pointer.kind == MACHINE_REGISTER &&
						     step > steps->items &&
						     call - step < POINTER_SEARCH;) {
		step--;
		if (step->operation == MACHINE_MOVE && step->to.kind == MACHINE_REGISTER &&
		    step->to.base == pointer.base)
			pointer = step->from;
	}
	return pointer.kind == MACHINE_MEMORY && pointer.base != arch->registers->stack_pointer &&
			       pointer.number >= 0
		       ? pointer.number
		       : MACHINE_NO_SLOT;
}

bool machine_has_number(const machine_code *steps, int32_t number)
{
	vector_for_each(step, steps) {
		if (step->operation != MACHINE_COMPARE && step->from.kind != MACHINE_UNTRACKED &&
		    step->from.kind != MACHINE_INDEXED && step->from.kind != MACHINE_IN_SEGMENT &&
		    (int32_t)step->from.number == number)
			return true;
	}
	return false;
}
