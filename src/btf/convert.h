/* From BTF records to the type model. */
#pragma once

#include "btf/state.h"

/* The type with this ID. Never NULL: what BTF does not describe well is TYPE_UNKNOWN. */
const struct type *btf_info_convert(struct btf_info *info, uint32_t id);
