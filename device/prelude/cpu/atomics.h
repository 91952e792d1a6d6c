// Atomics and fences.
#pragma once

namespace hiptime {

// Lets the pointer alone decide T, so that atomicAdd(&count, 1) works on an unsigned count.
template <class T> using Operand = typename std::common_type<T>::type;

// A GPU's atomic is one access, so only the exchange below counts as one.
template <class T> HIPTIME_UNOBSERVED static inline void peek(T *address, T *seen) {
    if constexpr (HIPTIME_IS_OBSERVED) *seen = *address;
    else __atomic_load(address, seen, __ATOMIC_RELAXED);
}

template <class T, class Update> static inline T update_atomically(T *address, Update update) {
    T seen, next;
    peek(address, &seen);
    do next = update(seen);
    while (!__atomic_compare_exchange(address, &seen, &next, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return seen;
}

} // namespace hiptime

#define HIPTIME_ATOMIC(name, next)                                                    \
    template <class T> static inline T name(T *address, hiptime::Operand<T> value) {  \
        return hiptime::update_atomically(address, [=](T old) -> T { return next; }); \
    }
HIPTIME_ATOMIC(atomicExch, value)
HIPTIME_ATOMIC(atomicMin, value < old ? value : old)
HIPTIME_ATOMIC(atomicMax, value > old ? value : old)
HIPTIME_ATOMIC(atomicAnd, old &value)
HIPTIME_ATOMIC(atomicOr, old | value)
HIPTIME_ATOMIC(atomicXor, old ^ value)
HIPTIME_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
HIPTIME_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

template <class T> static inline T atomicAdd(T *address, hiptime::Operand<T> value) {
    if constexpr (std::is_integral<T>::value)
        return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
    else
        return hiptime::update_atomically(address, [=](T old) -> T { return old + value; });
}
template <class T> static inline T atomicSub(T *address, hiptime::Operand<T> value) { return atomicAdd(address, -value); }
template <class T> static inline T atomicCAS(T *address, hiptime::Operand<T> expected, hiptime::Operand<T> value) {
    __atomic_compare_exchange(address, &expected, &value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    return expected;
}
#ifndef __clang__
enum { __HIP_MEMORY_SCOPE_SINGLETHREAD = 1, __HIP_MEMORY_SCOPE_WAVEFRONT, __HIP_MEMORY_SCOPE_WORKGROUP, __HIP_MEMORY_SCOPE_AGENT, __HIP_MEMORY_SCOPE_SYSTEM };
#define __hip_atomic_load(address, order, scope) atomicAdd(const_cast<std::decay_t<decltype(*(address))> *>(address), 0)
#define __hip_atomic_store(address, value, order, scope) (void)atomicExch(address, value)
#define __hip_atomic_exchange(address, value, order, scope) atomicExch(address, value)
#define __hip_atomic_fetch_add(address, value, order, scope) atomicAdd(address, value)
#define __hip_atomic_fetch_and(address, value, order, scope) atomicAnd(address, value)
#define __hip_atomic_fetch_or(address, value, order, scope) atomicOr(address, value)
#define __hip_atomic_fetch_xor(address, value, order, scope) atomicXor(address, value)
#define __hip_atomic_fetch_min(address, value, order, scope) atomicMin(address, value)
#define __hip_atomic_fetch_max(address, value, order, scope) atomicMax(address, value)
#endif
#define unsafeAtomicAdd atomicAdd
#define unsafeAtomicMin atomicMin
#define unsafeAtomicMax atomicMax
#define safeAtomicAdd atomicAdd
#define safeAtomicMin atomicMin
#define safeAtomicMax atomicMax
#define atomicAddNoRet atomicAdd
#define atomicAdd_system atomicAdd
#define atomicSub_system atomicSub
#define atomicMin_system atomicMin
#define atomicMax_system atomicMax
#define atomicAnd_system atomicAnd
#define atomicOr_system atomicOr
#define atomicXor_system atomicXor
#define atomicExch_system atomicExch
#define atomicCAS_system atomicCAS

static inline void __threadfence_block() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
static inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
static inline void __threadfence_system() { __threadfence(); }
