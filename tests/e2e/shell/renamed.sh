# shellcheck shell=bash disable=SC2034
# Sourced by cases: sets a variable for each function whose name differs from kernel to kernel.

renamed_symbols=" $(LC_ALL=C grep -owE 'getname|do_mkdirat|do_filp_open' /proc/kallsyms | xargs) "

# name_or NAME OTHER: NAME if this kernel has it, else OTHER.
name_or() {
	if [[ $renamed_symbols == *" $1 "* ]]; then echo "$1"; else echo "$2"; fi
}

getname=$(name_or getname getname_flags)
mkdirat=$(name_or do_mkdirat filename_mkdirat)
file_open=$(name_or do_filp_open do_file_open)
