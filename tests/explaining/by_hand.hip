// Each kernel runs as one block of 128 threads. Its comment has the access that is tested, and then its requests and its
// efficiency or conflict ways, worked out for waves of 64 and for waves of 32, with lines of 128 bytes and 32 banks.
#include <hip/hip_fp16.h>

#define t int(threadIdx.x)
#define keep(value) out[t] = (value)
#define ARGUMENTS const float *in, float *out

struct Point { float x, y, z; };
__shared__ __align__(16) float s[4096];
extern __shared__ float dynamic[];
__device__ float table[128];

__device__ __attribute__((noinline)) float fetch(const float *in, int index) { return in[index]; }

__global__ void contiguous(ARGUMENTS) { keep(in[t]); } // global load: 2 1, 4 1
__global__ void every_other(ARGUMENTS) { keep(in[2 * t]); } // global load: 2 1/2, 4 1/2
__global__ void a_column(ARGUMENTS) { keep(in[1024 * t]); } // global load: 2 1/32, 4 1/32
__global__ void one_off(ARGUMENTS) { keep(in[t + 1]); } // global load: 2 2/3, 4 1/2
__global__ void broadcast(ARGUMENTS) { keep(in[0]); } // global load: 2 1/32, 4 1/32
__global__ void reversed(ARGUMENTS) { keep(in[127 - t]); } // global load: 2 1, 4 1
__global__ void permuted(ARGUMENTS) { keep(in[t ^ 5]); } // global load: 2 1, 4 1
__global__ void vectors(ARGUMENTS) { float4 v = ((const float4 *)in)[t]; keep(v.x + v.y + v.z + v.w); } // global load: 2 1, 4 1
__global__ void strided_vectors(ARGUMENTS) { float2 v = ((const float2 *)in)[2 * t]; keep(v.x + v.y); } // global load: 2 1/2, 4 1/2
__global__ void one_field(ARGUMENTS) { keep(((const Point *)in)[t].y); } // global load: 2 1/3, 4 1/3
__global__ void whole_structs(ARGUMENTS) { ((Point *)out)[t] = ((const Point *)in)[t]; } // global load: 2 1, 4 1
__global__ void bytes(ARGUMENTS) { keep(((const char *)in)[t]); } // global load: 2 1/2, 4 1/4
__global__ void halves(ARGUMENTS) { keep(__half2float(((const __half *)in)[t])); } // global load: 2 1, 4 1/2
__global__ void doubles(ARGUMENTS) { keep(((const double *)in)[t]); } // global load: 2 1, 4 1
__global__ void pairs(ARGUMENTS) { keep(in[t / 2]); } // global load: 2 1, 4 1/2
__global__ void narrow_tile(ARGUMENTS) { keep(in[t / 16 * 1024 + t % 16]); } // global load: 2 1/2, 4 1/2
__global__ void even_lanes(ARGUMENTS) { if (t % 2 == 0) keep(in[t]); } // global load: 2 1/2, 4 1/2
__global__ void first_lane(ARGUMENTS) { if (t == 0) keep(in[t]); } // global load: 1 1/32, 1 1/32
__global__ void early_return(ARGUMENTS) { if (t >= 40) return; keep(in[t]); } // global load: 1 5/8, 2 5/8
__global__ void uneven_loop(ARGUMENTS) { for (int i = 0; i < t % 4; i++) keep(in[128 * i + t]); } // global load: 6 1/2, 12 1/2
__global__ void grid_stride(ARGUMENTS) { for (int i = t; i < 200; i += 128) keep(in[i]); } // global load: 4 25/28, 7 25/28
__global__ void nested_loops(ARGUMENTS) { for (int i = 0; i < 2; i++) for (int j = 0; j <= t % 2; j++) keep(in[128 * (2 * i + j) + t]); } // global load: 8 3/4, 16 3/4
__global__ void skipped_turns(ARGUMENTS) { for (int i = 0; i < 4; i++) { if ((t + i) % 2) continue; keep(in[128 * i + t]); } } // global load: 8 1/2, 16 1/2
__global__ void broken_loop(ARGUMENTS) { for (int i = 0; i < 8; i++) { if (i > t % 2) break; keep(in[128 * i + t]); } } // global load: 4 3/4, 8 3/4
__global__ void after_a_branch(ARGUMENTS) { if (t % 3) keep(1); else for (int i = 0; i < t; i++) keep(2); keep(in[t]); } // global load: 2 1, 4 1
__global__ void after_a_shuffle(ARGUMENTS) { if (t % 32 < 16) keep(__shfl(t, 0)); keep(in[t]); } // global load: 2 1, 4 1
__global__ void called_twice(ARGUMENTS) { if (t % 2) keep(fetch(in, t)); else keep(fetch(in, t + 128)); } // global load: 4 1/2, 8 1/2
__global__ void across_barriers(ARGUMENTS) { for (int i = 0; i < 3; i++) { if (t < 64 * i) keep(in[t]); __syncthreads(); } } // global load: 3 1, 6 1
__global__ void from_a_variable(ARGUMENTS) { keep(table[t / 2 * 2]); } // global load: 2 1/2, 4 1/2
__global__ void scattering(ARGUMENTS) { out[8 * t] = 1; } // global store: 2 1/8, 4 1/8
__global__ void made_in_place(ARGUMENTS) { ((float4 *)out)[t] = make_float4(t, 1, 2, 3); } // global store: 2 1, 4 1
__global__ void largest(ARGUMENTS) { atomicMax((int *)out + t, t); } // global atomic: 2 1, 4 1
__global__ void one_counter(ARGUMENTS) { atomicAdd(out, 1.0f); } // global atomic: 2 1/32, 4 1/32

__global__ void lds_row(ARGUMENTS) { keep(s[t]); } // lds load: 2 1, 4 1
__global__ void lds_every_other(ARGUMENTS) { keep(s[2 * t]); } // lds load: 2 2, 4 2
__global__ void lds_odd_stride(ARGUMENTS) { keep(s[3 * t]); } // lds load: 2 1, 4 1
__global__ void lds_stride_16(ARGUMENTS) { keep(s[16 * t]); } // lds load: 2 16, 4 16
__global__ void lds_column(ARGUMENTS) { keep(s[32 * (t % 32) + t / 32]); } // lds load: 2 32, 4 32
__global__ void lds_padded(ARGUMENTS) { keep(s[33 * (t % 32) + t / 32]); } // lds load: 2 1, 4 1
__global__ void lds_swizzled(ARGUMENTS) { keep(s[32 * (t % 32) + (t / 32 ^ t % 32)]); } // lds load: 2 1, 4 1
__global__ void lds_broadcast(ARGUMENTS) { keep(s[t / 16 * 32]); } // lds load: 2 2, 4 2
__global__ void lds_bytes(ARGUMENTS) { keep(((char *)s)[t]); } // lds load: 2 1, 4 1
__global__ void lds_doubles(ARGUMENTS) { keep(((double *)s)[t]); } // lds load: 2 1, 4 1
__global__ void lds_strided_doubles(ARGUMENTS) { keep(((double *)s)[2 * t]); } // lds load: 2 2, 4 2
__global__ void lds_vectors(ARGUMENTS) { ((float4 *)out)[t] = ((float4 *)s)[t]; } // lds load: 2 1, 4 1
__global__ void lds_strided_vectors(ARGUMENTS) { ((float4 *)out)[t] = ((float4 *)s)[2 * t]; } // lds load: 2 2, 4 2
__global__ void lds_vectors_for_cdna(ARGUMENTS) { ((float4 *)out)[t] = ((float4 *)s)[t % 4 + t / 16 % 2 * 4 + t / 4 * 8]; } // lds load: 2 1, 4 2
__global__ void lds_four_lanes(ARGUMENTS) { if (t % 32 < 4) keep(s[32 * (t % 32)]); } // lds load: 2 4, 4 4
__global__ void lds_dynamic(ARGUMENTS) { dynamic[4 * t] = 1; } // lds store: 2 4, 4 4
__global__ void lds_counter(ARGUMENTS) { atomicAdd(s, 1.0f); } // lds atomic: 2 32, 4 32
__global__ void lds_zeroed(ARGUMENTS) { ((float4 *)s)[t] = {}; } // lds store: 2 1, 4 1
