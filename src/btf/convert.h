/* From BTF records to the type model. */
#pragma once

#include "btf/state.h"

/* Never NULL: what BTF does not describe well is TYPE_UNKNOWN. */
const struct type *btf_info_convert(struct btf_info *info, uint32_t id);
