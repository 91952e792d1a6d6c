// With -fsplit-stack, a function whose frame would pass the limit of its thread's stack calls one of these instead.
// src/device/cpu/block.rs sets that limit.
#pragma once
#ifdef HIPTIME_STACK_CHECKS

#define HIPTIME_ON_OVERFLOW extern "C" __attribute__((__no_split_stack__, __visibility__("hidden"), __used__))

// GCC takes the attribute only from a declaration.
HIPTIME_ON_OVERFLOW __attribute__((__force_align_arg_pointer__)) void __morestack();
HIPTIME_ON_OVERFLOW void __morestack_allocate_stack_space();

void __morestack() {
    fputs("a thread overflowed its stack, which is 256 KiB on the cpu back end; use smaller local arrays, or less recursion\n", stderr);
    abort();
}
void __morestack_allocate_stack_space() { __morestack(); }

#undef HIPTIME_ON_OVERFLOW
#endif
