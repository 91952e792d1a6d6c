//! What is particular to the cpu back end.

mod common;

use common::{Folder, complaint, cpu, json};
use hiptime::*;

#[test]
fn a_spin_never_reads_shorter_than_its_known_duration() {
    let (ctx, known) = (cpu(), Time::from_micros(200.0));
    assert!(time_loop(&ctx, 5, || spin(&ctx, known)).unwrap().as_micros() >= 199.9);
    for &method in Method::ALL.iter().filter(|&&method| method != Method::HostNosync) {
        let mut options = common::quick();
        options.method = method;
        assert!(measure_fn(&ctx, || spin(&ctx, known), &options).unwrap().time_us.unwrap() >= 199.9, "{method}");
    }
}

#[test]
fn streams_are_asynchronous_and_events_are_stamped_in_their_order() {
    let ctx = cpu();
    let source = "__global__ void wait(volatile int *flag) { while (!*flag) __builtin_amdgcn_s_sleep(1); }";
    // SAFETY: the kernel reads one int.
    let wait = unsafe { Kernel::load(&ctx, &Code::source(source), None) }.unwrap();
    let flag = generate_arguments(&ctx, &["i32:1".parse().unwrap()], 0, Fill::Zeros).unwrap();
    let (start, stop) = (Event::new(&ctx).unwrap(), Event::new(&ctx).unwrap());
    start.record(&ctx).unwrap();
    wait.launch(&ctx, &LaunchConfig::blocks([1], [1]), &flag).unwrap();
    stop.record(&ctx).unwrap();
    start.wait().unwrap();
    assert!(!stop.is_done().unwrap());
    flag[0].write(&ctx.new_stream().unwrap(), &[1, 0, 0, 0]).unwrap();
    assert!(stop.since(&start).unwrap().as_nanos() > 0.0);
    assert!(start.since(&stop).unwrap_err().to_string().contains("negative"));
}

#[test]
fn a_launch_in_work_items_runs_exactly_that_many() {
    let folder = Folder::with(&[("k.hip", "static __global__ void k(int *n) { __syncthreads(); atomicAdd(n, 1); }")]);
    json(&mut folder.run("kernel k.hip --device cpu --global 1000,3 --block 64,2 i32:1:zeros:reset -n 1 --dump ."));
    assert_eq!(folder.values::<i32>("arg0.npy"), [3000]);
}

#[test]
fn a_barrier_in_a_header_is_found() {
    let header = "inline __device__ int flip(int v) { __shared__ int s[4]; s[threadIdx.x] = v; __syncthreads(); return s[3 - threadIdx.x]; }";
    let folder = Folder::with(&[
        ("flip.h", header),
        ("k.hip", "#include \"flip.h\"\n__global__ void k(int *x) { x[threadIdx.x] = flip(threadIdx.x); }"),
    ]);
    json(&mut folder.run("kernel k.hip --device cpu --grid 1 --block 4 i32:4 -n 1 --dump ."));
    assert_eq!(folder.values::<i32>("arg0.npy"), [3, 2, 1, 0]);
}

#[test]
fn a_template_may_name_dynamic_shared_memory_that_it_does_not_use() {
    let source = "template <int N, class T> __device__ T pick(T *shared) { return N > 1 ? shared[0] : T(); }
                  template <int N> __global__ void k(float *y) { extern __shared__ float2 pairs[]; *y = pick<N>(pairs).x + 3; }";
    let words = "kernel k.hip --device cpu --entry k<1> --grid 1 --block 1 f32:1:out --expect arg0=f32:1:fill=3 -n 1";
    assert_eq!(json(&mut Folder::with(&[("k.hip", source)]).run(words))["results"][0]["check"]["passed"], true);
}

#[test]
fn what_only_a_gpu_can_run_is_named() {
    for (body, what) in [
        (r#"asm volatile("v_mov_b32 %0, 1" : "=v"(x[0]));"#, "inline assembly"),
        (r#"asm volatile("s_waitcnt vmcnt(0)");"#, "inline assembly"),
        ("x[0] = __builtin_amdgcn_mfma_f32_4x4x1f32(1, 2, 3, 0, 0, 0);", "matrix instructions"),
        ("x[0] = tex1Dfetch<float>(hipTextureObject_t(), 0);", "textures"),
    ] {
        let folder = Folder::with(&[("k.hip", &format!("__global__ void k(float *x) {{ {body} }}"))]);
        let said = complaint(&mut folder.run("kernel k.hip --device cpu --grid 1 --block 1 f32:1"), 1);
        assert!(said.contains(&format!("cannot run {what}")) && said.contains("--arch"), "{said}");
    }
}

#[test]
fn a_float_is_not_taken_for_an_integer() {
    let folder = Folder::with(&[("k.hip", "__global__ void k(int n) {}")]);
    assert!(
        complaint(&mut folder.run("kernel k.hip --device cpu --grid 1 --block 1 f32=3"), 2)
            .contains("takes a 4-byte integer")
    );
}

#[test]
fn a_tutorial_file_runs_with_its_host_code_and_a_templates_dynamic_memory() {
    let source = r#"
#include <hip/hip_bf16.h>
#include <iostream>
#define CHECK(call) if ((call) != hipSuccess) std::abort()
template <class T> __global__ void flip(T *x) {
    extern __shared__ float tile[];
    const __hip_bfloat162 pair = __float22bfloat162_rn(make_float2(threadIdx.x, erfinvf(erff(1))));
    tile[threadIdx.x] = __bfloat1622float2(__hadd2(pair, pair)).x * float(pair.y);
    __syncthreads();
    x[threadIdx.x] = tile[3 - threadIdx.x];
}
hipError_t launch(float *x, hipStream_t stream) { flip<<<1, 4, 16, stream>>>(x); return hipGetLastError(); }
int main() { float *x; CHECK(hipMalloc(&x, 16)); CHECK(launch(x, 0)); std::cout << "done"; }"#;
    let folder = Folder::with(&[("k.hip", source)]);
    json(
        &mut folder
            .run("kernel k.hip --device cpu --entry flip<float> --shared 16 --grid 1 --block 4 f32:4 -n 1 --dump ."),
    );
    assert_eq!(folder.values::<f32>("arg0.npy"), [6.0, 4.0, 2.0, 0.0]);
}

#[test]
fn a_kernel_that_is_quick_on_its_own_result_is_not_batched() {
    let source = "__global__ void k(int *done) { for (long start = wall_clock64(); !*done && wall_clock64() - start < 500;) {} *done = 1; }";
    // SAFETY: the kernel touches one int.
    let call = unsafe {
        KernelCall::new(Code::source(source)).grid(&[1]).block(&[1]).args(["i32:1:zeros".parse().unwrap()]).trust()
    };
    let mut options = common::quick();
    options.precision = 0.1;
    let measured = measure(&cpu(), &Program::kernel(call).unwrap(), &options).unwrap();
    assert!(measured.time_us.unwrap() >= 4.9, "it spins for 5 µs on fresh buffers: {measured}");
}

#[test]
fn functions_that_the_c_library_lacks_give_their_known_values() {
    let body = "x[0] = lrint(1e6 * normcdfinv(0.975)); x[1] = __byte_perm(0x03020100, 0x07060504, 0x1726); x[2] = __float2half_rz(2051.f);";
    let folder = Folder::with(&[("k.hip", &format!("__global__ void k(int *x) {{ {body} }}"))]);
    json(&mut folder.run("kernel k.hip --device cpu --grid 1 --block 1 i32:3 -n 1 --dump ."));
    assert_eq!(folder.values::<i32>("arg0.npy"), [1_959_964, 0x0107_0206, 2050]);
}

#[test]
fn bfloat16_is_shuffled_and_added_atomically() {
    let folder = common::Folder::with(&[("k.hip", include_str!("kernels/bf16.hip"))]);
    common::json(
        &mut folder
            .run("kernel k.hip -D SUMS --entry sums --grid 1 --block 32 bf16:2:zeros:reset -n 1 --device cpu --dump ."),
    );
    assert_eq!(folder.values::<f32>("arg0.npy"), [32.0, 16.0]);
}
