// What differs in a build whose loads and stores are observed. See observer.h.
#pragma once

#ifdef HIPTIME_OBSERVED
extern "C" void hiptime_thread_starts(unsigned thread);
extern "C" void hiptime_thread_pauses();
extern "C" void hiptime_thread_resumes(unsigned thread, unsigned site);
#define HIPTIME_IS_OBSERVED true
// With a gap after each variable, an index past one array does not land in the next.
#define HIPTIME_THREAD_LOCAL thread_local __attribute__((__aligned__(1 << 16)))
// GCC does not instrument a struct that a call takes or returns, but only the copy that inlining leaves.
#define HIPTIME_INLINE_ALL __flatten__
#define HIPTIME_UNOBSERVED __attribute__((__no_sanitize__("thread"), __noinline__))
#define __builtin_memcpy memcpy
#define __builtin_memset memset
#else
#define hiptime_thread_starts(thread)
#define hiptime_thread_pauses()
#define hiptime_thread_resumes(thread, site)
#define HIPTIME_IS_OBSERVED false
#define HIPTIME_THREAD_LOCAL thread_local
#define HIPTIME_INLINE_ALL
#define HIPTIME_UNOBSERVED
#endif
