/* For codegen/steps.c. */
#pragma once

#define REGISTER_STACK_POINTER (arch->registers->stack_pointer)
#define syscall_of_symbol (arch->syscalls->of_symbol)
