//! Every timed run does the work that the first one did.

use crate::common::{Folder, cpu, json, quick, warning_codes};
use hiptime::*;

/// `wall_clock64` counts hundredths of a microsecond.
const SPIN: &str =
    "__device__ void spin(int us) { auto start = wall_clock64(); while (wall_clock64() - start < 100 * us) {} }\n";
const ONE_THREAD: &str = "kernel k.hip --device cpu --grid 1 --block 1 --max-time 0.1";

fn result_of(source: &str, words: &str) -> serde_json::Value {
    let folder = Folder::with(&[("k.hip", &format!("{SPIN}{source}"))]);
    json(&mut folder.run(&format!("{ONE_THREAD} {words}")))["results"][0].take()
}

#[test]
fn a_variable_is_put_back_however_it_is_declared_and_whatever_the_method() {
    let body = "while (atomicAdd(&next, 1) < 4) spin(5); *y = 1;";
    let sources = [
        format!("__device__ int next; __global__ void k(float *y) {{ {body} }}"),
        format!("namespace {{ static __device__ int next = 0; }} __global__ void k(float *y) {{ {body} }}"),
        format!("__global__ void k(float *y) {{ static int next; {body} }}"),
    ];
    for (source, method) in
        sources.iter().zip(["auto", "loop", "graph"]).chain([(&sources[1], "auto"), (&sources[0], "event-list")])
    {
        let result = result_of(source, &format!("f32:1:out --method {method}"));
        assert!(result["time_us"].as_f64().unwrap() >= 19.9, "{method}: {source}: {result}");
    }
}

#[test]
fn a_variable_goes_back_to_the_value_that_it_was_given() {
    let source = "__device__ int left; __global__ void k(float *y) { for (; left > 0; --left) spin(5); *y = 1; }";
    assert!(result_of(source, "f32:1:out --symbol left=i32:1:fill=3")["time_us"].as_f64().unwrap() >= 14.9);
}

#[test]
fn strict_runs_begin_with_fresh_variables() {
    let source = "__device__ int done; __global__ void k(const float *x, float *y) { if (!done++) *y = 2 * *x; }";
    let program = "[[step]]\nkernel = 'k.hip'\ngrid = 1\nblock = 1\nargs = ['f32:1', 'f32:1:out']";
    let folder = Folder::with(&[("k.hip", source), ("p.toml", program)]);
    let report = json(&mut folder.run("compare p.toml p.toml --strict --device cpu --max-time 0.05"));
    assert_eq!(report["results"][1]["check"]["passed"], true);
}

#[test]
fn the_plain_loop_says_when_its_runs_were_not_alike() {
    let is_warned = |source, words| warning_codes(&result_of(source, words)).contains(&"not-alike");
    assert!(is_warned("__device__ int runs; __global__ void k(float *y) { *y = runs++; }", "f32:1:out -n 3"));
    assert!(is_warned("__global__ void k(float *x) { *x += 1; }", "f32:1 -n 3"));
    assert!(is_warned("__global__ void k(float *x) { *x += 1; }", "f32:1:zeros:scratch -n 3"));
    assert!(!is_warned("__global__ void k(float *x) { *x += 1; }", "f32:1:reset -n 3"));
    assert!(!is_warned("__device__ int one = 1; __global__ void k(float *y) { *y = one; }", "f32:1:out -n 3"));
}

#[test]
fn a_kernel_that_is_quicker_on_what_earlier_runs_left_is_timed_on_its_input() {
    for quicker_from in [1, 2] {
        let source = format!("__global__ void k(int *runs) {{ spin((*runs)++ < {quicker_from} ? 4 : 3); }}");
        let result = result_of(&source, "i32:1:zeros --method loop");
        assert!(result["time_us"].as_f64().unwrap() >= 3.99, "{quicker_from}: {result}");
    }
}

#[test]
fn a_callers_buffer_is_as_it_was_unless_it_is_an_output() {
    let ctx = cpu();
    let source = "__global__ void k(int *early, int *late, int *y) { *late += ++*early > 1; *y = 7; }";
    for runs in [None, Some(3)] {
        let buffers = generate_arguments(&ctx, &vec!["i32:1".parse().unwrap(); 3], 0, Fill::Zeros).unwrap();
        // SAFETY: the buffers outlive the program, and the kernel stays within them.
        let program = unsafe {
            let [early, late, y] =
                [0, 1, 2].map(|index| BufferSpec::adopt(buffers[index].shape().clone(), buffers[index].address()));
            let arguments = [early, late, y.out()].map(Argument::from);
            Program::kernel(KernelCall::new(Code::source(source)).grid(&[1]).block(&[1]).args(arguments).trust())
        };
        let mut options = quick();
        options.runs = runs;
        measure(&ctx, &program.unwrap(), &options).unwrap();
        assert_eq!(Vec::from_iter(buffers.iter().map(|buffer| buffer.to_f64(&ctx).unwrap()[0])), [0.0, 0.0, 7.0]);
    }
}
