/* What /proc/kallsyms lists, for less, to a process that may load BPF programs. */
#pragma once

#include "btf/btf.h"
#include "kernel/kallsyms.h"

/* Fills a zeroed `kallsyms`, or leaves it so if this kernel or this process has no iterator. */
bool symbol_iterator_read(struct kallsyms *kallsyms, struct btf_info *btf);
