#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

/* hip_ext.h is C++ only. HIP 6 and 7 export this plain name; HIP 5 exports only the mangled one. */
hipError_t hipExtModuleLaunchKernel(hipFunction_t f, unsigned global_x, unsigned global_y, unsigned global_z,
                                    unsigned local_x, unsigned local_y, unsigned local_z, size_t shared_bytes,
                                    hipStream_t stream, void **params, void **extra, hipEvent_t start,
                                    hipEvent_t stop, unsigned flags);
