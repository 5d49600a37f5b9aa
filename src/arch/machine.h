/* Searches among the steps of a function. */
#pragma once

#include "arch/machine_step.h"

/* The step at the address, or NULL. `steps` are in the order of their addresses. */
const struct machine_step *machine_step_at(const machine_code *steps, uint64_t address);
/* Just past the steps of the instruction of `size` bytes that `first` starts; NULL if that is. */
const struct machine_step *machine_steps_end(const machine_code *steps,
					     const struct machine_step *first, size_t size);
/*
 * For a call or jump through a pointer: the pointer's offset in the struct that it was read from,
 * or MACHINE_NO_SLOT.
 */
int64_t machine_pointer_slot(const machine_code *steps, const struct machine_step *call);
/* Whether an instruction has this int among its operands. */
bool machine_has_number(const machine_code *steps, int32_t number);
