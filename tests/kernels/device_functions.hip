// HIP's device functions, each at a value that is known. A kernel notes the line of a check that fails.
#include <hip/hip_runtime.h>
#include <hip/hip_complex.h>
#include <hip/hip_fp16.h>
#include <hip/hip_math_constants.h>

#define CHECK(holds) if (!(holds)) *line = __LINE__

// Keeps the compiler from working the value out in the device's place.
template <class T> __device__ T held(T value) {
    volatile T copy = value;
    return copy;
}
__device__ bool near(double value, double expected) { return fabs(value - expected) <= 2e-6 * fabs(expected); }

__global__ void integers(int *line) {
    CHECK(__popc(held(0xf0f1u)) == 9 && __clz(held(0)) == 32 && __clzll(held(1ll)) == 63 && __ffs(held(40)) == 4);
    CHECK(__brev(held(6u)) == 0x60000000 && __byte_perm(held(0x33221100u), 0x77665544, 0x7205) == 0x77220055);
    CHECK(__mul24(held(0x1ffffff), 3) == -3 && __umul24(held(0x1000002u), 3) == 6);
    CHECK(__mulhi(held(-2), 1 << 30) == -1 && __umulhi(held(~0u), 16) == 15 && __umul64hi(held(~0ull), 4) == 3);
    CHECK(__sad(held(-2), 5, 10) == 17 && __usad(held(2u), 5, 1) == 4);
    CHECK(__funnelshift_l(held(0x80000000u), 1, 33) == 3 && __funnelshift_rc(held(1u), 9, 40) == 9);
}

__global__ void conversions(int *line) {
    CHECK(__float2int_rn(held(2.5f)) == 2 && __float2int_rd(held(-2.5f)) == -3 && __float2int_ru(held(2.1f)) == 3);
    CHECK(__double2ll_rz(held(7.9)) == 7 && __float2uint_rn(held(3.5f)) == 4);
    CHECK(__int2float_rd(held(16777219)) == 16777218.0f && __int2float_ru(held(16777217)) == 16777218.0f);
    CHECK(__double2float_rd(held(0.1)) < 0.1 && __double2float_ru(held(0.1)) > 0.1);
    CHECK(__float_as_uint(held(1.0f)) == 0x3f800000 && __hiloint2double(held(0x40000000), 0) == 2);
    CHECK(__half2int_rn(__float2half(held(-3.0f))) == -3 && __half_as_ushort(__float2half_rz(held(1.0009f))) == 0x3c00);
}

__global__ void math(int *line) {
    CHECK(near(erfinvf(held(0.5f)), 0.4769362762) && near(erfcinv(held(1e-3)), 2.3267537655));
    CHECK(near(normcdff(held(1.0f)), 0.8413447461) && near(normcdfinv(held(0.975)), 1.9599639845));
    CHECK(near(erfcx(held(30.0)), 0.0187958889) && near(cyl_bessel_i0f(held(2.0f)), 2.2795853023));
    CHECK(near(rcbrtf(held(27.0f)), 1 / 3.0) && near(norm3df(held(2.0f), 3, 6), 7) && near(rhypot(held(3.0), 4), 0.2));
    CHECK(sinpif(held(3.0f)) == 0 && cospi(held(1e9 + 1)) == -1 && __saturatef(held(1.5f)) == 1);
    CHECK(near(acosf(held(-1.0f)), HIP_PI_F) && held(HIP_INF_F) > HIP_MAX_NORMAL_F && held(HIP_NAN_F) != held(HIP_NAN_F));
    const hipFloatComplex z = make_hipFloatComplex(held(3.0f), 4), w = make_hipFloatComplex(1, -2);
    CHECK(hipCrealf(hipCmulf(z, w)) == 11 && hipCimagf(hipCmulf(z, w)) == -2 && near(hipCabsf(z), 5));
    CHECK(near(hipCrealf(hipCdivf(z, w)), -1) && near(hipCimagf(hipCdivf(z, w)), 2) && hipCimagf(hipConjf(z)) == -4);
}
