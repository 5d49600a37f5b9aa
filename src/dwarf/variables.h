/* What locals and globals share. */
#pragma once

#include "dwarf/expression.h"

struct variable variable_of(const struct site *site, Dwarf_Die *entry, enum variable_kind kind,
			    bool is_in_scope);
