// HIP's headers that a source must ask for. What they give is checked where the compiler can.
#include <hip/hip_runtime.h>
#include <hip/hip_complex.h>
#include <hip/hip_fp8.h>
#include <hip/hip_math_constants.h>
#ifdef GROUPS
#include <hip/hip_cooperative_groups.h>
#include <hip/cooperative_groups/hip_reduce.h>
#include <hip/cooperative_groups/hip_scan.h>
#include <hip/cooperative_groups/memcpy_async.h>
#else
// Only CUDA's C++ library makes it another type than HIP has.
typedef long int64_t;
#endif

static_assert(sizeof(hipDoubleComplex) == 16 && sizeof(__hip_fp8_e4m3) == 1 && sizeof(__hip_fp8x4_e5m2) == 4, "");
static_assert(HIP_PI_F == 3.14159274f && HIP_MIN_DENORM > 0 && HIP_MIN_DENORM < DBL_MIN, "");

__global__ void headers(float *x) {
    const hipDoubleComplex wide = make_hipDoubleComplex(x[0], HIP_INF);
    x[0] = hipCabsf(hipComplexDoubleToFloat(hipCdiv(wide, hipConj(wide)))) + HIP_NAN_F;
    const __hip_fp8x2_storage_t pair = __hip_cvt_float2_to_fp8x2(make_float2(x[1], x[2]), __HIP_SATFINITE, __HIP_E5M2);
    x[1] = float(__hip_fp8_e4m3(x[1])) + __half2float(__hip_cvt_fp8_to_halfraw(pair, __HIP_E5M2));
#ifdef GROUPS
    namespace cg = cooperative_groups;
    const auto tile = cg::tiled_partition<16>(cg::this_thread_block());
    x[2] = cg::reduce(tile, x[2], cg::plus<float>()) + cg::inclusive_scan(tile, x[3]);
#endif
}
