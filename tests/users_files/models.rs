//! Groups, views, vectors and structs.

use crate::common::{Folder, complaint, json};

const KERNELS: &str = "
struct Inner { char tag; float2 pair; };
struct Outer { short count; const int *values; Inner inner; double last[2]; };
__global__ void fields(double *y, Outer outer, float4 four) {
    const double all[] = {(double)outer.count, (double)outer.values[1], (double)outer.inner.tag, outer.inner.pair.y,
                          outer.last[1], four.w};
    y[threadIdx.x] = all[threadIdx.x];
}
__global__ void set(int *y, int value) { *y = value; }
";
const RUN: &str = "run p.toml --device cpu -n 2 --dump d";

fn project(program: &str) -> Folder {
    Folder::with(&[("k.hip", KERNELS), ("p.toml", program)])
}

#[test]
fn structs_and_vectors_are_laid_out_as_cpp_does_on_the_command_line_and_in_files() {
    let folder = project(
        "[buffers]\nx = 'i32:8:iota'\ny = 'f64:6:out'\n[[step]]\nkernel = 'k.hip'\nentry = 'fields'\ngrid = 1\nblock = 6\n\
         args = ['y', { count = 'i16=7', values = 'x:offset=4', inner = ['i8=3', 'float2=1,2'], last = ['f64=8', 'f64=9'] }, \
         'float4=0,0,0,0.5']",
    );
    json(&mut folder.run(RUN));
    assert_eq!(folder.values::<f64>("d/y.npy"), [7.0, 5.0, 3.0, 2.0, 9.0, 0.5]);
    let kernel = |outer| {
        let mut command =
            folder.run("kernel k.hip --device cpu -n 2 --dump d --entry fields --grid 1 --block 6 f64:6:out");
        command.args([outer, "float4=0,0,0,0.5"]);
        command
    };
    json(&mut kernel("(i16=7, i32:8:iota, (i8=3, float2=1,2), (f64=8, f64=9))"));
    assert_eq!(folder.values::<f64>("d/arg0.npy"), [7.0, 1.0, 3.0, 2.0, 9.0, 0.5]);
    assert!(complaint(&mut kernel("(i16=7, i32:8:iota)"), 2).contains("48"));
    assert!(complaint(&mut kernel("(i16=7, i32:8"), 2).contains("no closing bracket"));
}

const NESTED: &str = "[params]\nrows = 3\n[buffers]\ny = 'i32:3x2:out'
[[step]]\nrepeat = '{rows}'\nindex = 'row'\n[[step.step]]\nrepeat = 2
[[step.step.step]]\nkernel = 'k.hip'\nentry = 'set'\ngrid = 1\nblock = 1\nargs = ['y:offset={2 * row + i}', 'i32={10 * row + i}']
[[step]]\nop = 'sum'\nargs = ['y:2x3:strides=1x2']\nout = 'columns'";

#[test]
fn groups_nest_and_their_step_times_are_grouped() {
    let folder = project(NESTED);
    let report = json(&mut folder.run(&RUN.replace("-n 2", "--max-time 0.05")));
    assert_eq!(folder.values::<i32>("d/y.npy"), [0, 1, 10, 11, 20, 21]);
    assert_eq!(folder.values::<i32>("d/columns.npy"), [30, 33]);
    let steps = report["results"][0]["steps"].as_array().unwrap();
    let named = Vec::from_iter(steps.iter().map(|step| (step["name"].as_str().unwrap(), step["repeats"].as_u64())));
    assert_eq!(named, [("set", Some(6)), ("sum", None)]);
}

#[test]
fn a_view_or_a_group_that_cannot_be_is_refused_with_its_cause() {
    let refusal = |program: &str, flags: &str| complaint(&mut project(program).run(&format!("{RUN} {flags}")), 2);
    for (said, cause) in [
        (refusal(NESTED, "-D rows=4"), "past the end of the buffer"),
        (refusal(NESTED, "-D rows=4"), "with row=3"),
        (refusal(NESTED, "-D rows=1e9"), "at most 100000 steps"),
        (refusal(&NESTED.replace("'row'", "'rows'"), ""), "is a param already"),
        (refusal(&NESTED.replace("1x2'", "1x3'"), ""), "reaches element 7"),
        (refusal(&NESTED.replace("'y:offset", "'z:offset"), ""), "`z`"),
    ] {
        assert!(said.contains(cause), "`{cause}` is not in: {said}");
    }
}

#[test]
fn a_vector_or_a_field_of_another_float_type_is_refused() {
    let source = "struct Pair { int n; const float *x; };
                  __global__ void k(float4 *y, float4 four, Pair pair) { *y = four; }";
    let folder = Folder::with(&[("k.hip", source)]);
    let run = |arguments| folder.run(&format!("kernel k.hip --device cpu -n 1 --grid 1 --block 1 {arguments}"));
    json(&mut run("f32:4 f32x4=1,2,3,4 (i32=1,f32:4)"));
    for (arguments, cause) in [
        ("f64:4 float4=1,2,3,4 (i32=1,f32:4)", "`arg0` is f64"),
        ("f32:4 int4=1,2,3,4 (i32=1,f32:4)", "a vector of f32"),
        ("f32:4 float4=1,2,3,4 (i32=1,f16:8)", "is f16"),
    ] {
        assert!(complaint(&mut run(arguments), 2).contains(cause), "{arguments}");
    }
}
