//! A value means the same however it is spelt, and a name is whatever C++ allows.

use crate::common::{Folder, complaint, json, json_with_code};
use hiptime::ProgramFile;

const ONE_THREAD: &str = "kernel k.hip --grid 1 --block 1 -n 1 --device cpu --dump .";

#[test]
fn a_rule_sees_one_number_in_every_spelling() {
    let file = |axis: &str| {
        let text =
            format!("[params]\nn = 1\n[tune]\nrestrict = ['n != 1000 or A != 4', 'ON == 1']\n[tune.space]\n{axis}");
        ProgramFile::parse(&text, "t.toml").unwrap()
    };
    for axis in [
        "A = [1, 2, 4]\nON = [0, 1]",
        "A = ['1', '2', '4']\nON = [false, true]",
        "A = [1.0, 2, '4e0']\nON = ['False', 'true']",
    ] {
        for n in ["1000", "1_000", "1e3", "1000.0", "0x3e8", " +1000"] {
            assert_eq!(file(axis).set("n", n).unwrap().candidates().unwrap(), 2, "{axis} {n}");
        }
    }
    let garbled = file("A = [4]\nON = [1]").set("n", "1,000").unwrap().candidates();
    assert!(garbled.unwrap_err().to_string().contains("`1,000` is compared with a number"));
}

#[test]
fn sizes_and_counts_take_any_spelling_but_an_ambiguous_one() {
    let folder = Folder::with(&[("k.hip", "__global__ void k() {}")]);
    let result = json(&mut folder.run("op copy f32:1e3x1_0 -n 1e1 --device cpu"))["results"][0].take();
    assert_eq!((result["name"].as_str(), result["batch"].as_u64()), (Some("copy f32:1000x10"), Some(10)));
    for (words, cause) in [
        ("kernel k.hip --grid 1,024", "write 1024 or 1,24"),
        ("op copy f32:1.000", "not a list of sizes"),
        ("op copy f32:1 -n 1e19", "the limit"),
        ("op copy f32:1 -n 2e6 --method all", "the limit"),
    ] {
        assert!(complaint(&mut folder.run(words), 2).contains(cause), "{words}");
    }
}

#[test]
fn defines_mean_what_they_say_and_leave_hiptimes_headers_alone() {
    let kernel = "#include <hip/hip_bf16.h>\n__global__ void k(int *y) {\n#if ON\n*y = SQ(3) + N;\n#endif\n}";
    let folder = Folder::with(&[("k.hip", kernel)]);
    let names: String = "hiptime Kernel Registration first_kernel used section a T value x"
        .split(' ')
        .map(|name| format!(" -D {name}=1"))
        .collect();
    json(
        &mut folder.run(&format!("{ONE_THREAD} i32:1:out -D SQ(v)=v*v -D ON=True -D N=1_000 --flag=-std=c++11{names}")),
    );
    assert_eq!(folder.values::<i32>("arg0.npy"), [1009]);
}

#[test]
fn a_kernel_may_have_any_name() {
    let folder = Folder::with(&[("k.hip", include_str!("../kernels/names.hip"))]);
    for (entry, value) in [
        ("k<64/32>", 2),
        ("k<(2 > 1 ? '(' % 7 : 0)>", 5),
        ("k<'\\n'>", 10),
        ("remove", 5),
        ("two(int *)", 6),
        ("größe", 7),
        ("both<int>(int *)", 9),
        ("void (anonymous namespace)::hidden(int*)", 11),
    ] {
        json(folder.run(&format!("{ONE_THREAD} i32:1:out --entry")).arg(entry));
        assert_eq!(folder.values::<i32>("arg0.npy"), [value], "{entry}");
    }
}

#[test]
fn an_axis_whose_define_breaks_the_source_is_named_and_can_be_kept_from_it() {
    let step = "[[step]]\nkernel = 'k.hip'\nentry = 'k<{TILE}>'\ngrid = 1\nblock = 1\nargs = ['f32:1:out']";
    let file = |more: &str| format!("{step}\n[tune]\n{more}\n[tune.space]\nTILE = [1, 2]");
    let folder = Folder::with(&[
        ("k.hip", "template <int TILE> __global__ void k(float *y) { *y = 1; }"),
        ("t.toml", &file("")),
    ]);
    let tune = || folder.run("tune t.toml --device cpu --max-time 0.02");
    assert!(json_with_code(&mut tune(), 1)["results"][0]["error"].as_str().unwrap().contains("no_define = [\"TILE\"]"));
    folder.write("t.toml", file("no_define = ['TILE']"));
    json(&mut tune());
    folder.write("t.toml", file("no_define = ['TILES']"));
    assert!(complaint(&mut tune(), 2).contains("did you mean `TILE`"));
}

#[test]
fn steps_whose_names_differ_only_in_signs_have_their_own_buffers() {
    let step = |name| format!("[[step]]\nname = '{name}'\nkernel = 'k.hip'\ngrid = 1\nblock = 1\nargs = ['f32:1']\n");
    let folder =
        Folder::with(&[("k.hip", "__global__ void k(float *) {}"), ("p.toml", &["x + 1", "x - 1"].map(step).concat())]);
    json(&mut folder.run("run p.toml -n 1 --device cpu --dump d"));
    assert_eq!(folder.path("d").read_dir().unwrap().count(), 2);
}

#[test]
fn a_buffer_that_the_kernel_would_read_as_another_float_is_refused() {
    let folder = Folder::with(&[("k.hip", "template <class T> __global__ void k(const T *, void *) {}")]);
    let run = |pointee, dtype| folder.run(&format!("{ONE_THREAD} {dtype}:4 f64:4 --entry k<{pointee}>"));
    for (pointee, dtype, cause) in
        [("float", "f64", "is f64, and its parameter points to f32"), ("__half", "bf16", "give it f16")]
    {
        assert!(complaint(&mut run(pointee, dtype), 2).contains(cause), "{pointee} {dtype}");
    }
    for (pointee, dtype) in [("float", "f32"), ("float", "u8"), ("__half", "u16"), ("unsigned", "f16"), ("int", "i64")]
    {
        assert_eq!(json(&mut run(pointee, dtype))["results"][0]["status"], "ok", "{pointee} {dtype}");
    }
}

#[test]
fn a_float_stays_a_float_as_a_define_and_is_one_number_in_a_rule() {
    let step = "[[step]]\nkernel = 'k.hip'\ngrid = 1\nblock = 1\nargs = ['y']\ndefines = { BIG = '{BIG}', N = '{n}' }";
    let file = format!("[params]\nBIG = 2e0\nn = 1\n[buffers]\ny = 'f32:{{n}}'\n{step}");
    let folder = Folder::with(&[("k.hip", "__global__ void k(float *y) { y[N - 1] = 1 / BIG; }"), ("p.toml", &file)]);
    for (words, value) in [("", 0.5), ("-D BIG=1e3 -D n=1e1", 0.001)] {
        json(&mut folder.run(&format!("run p.toml -n 1 --device cpu --dump . {words}")));
        assert_eq!(folder.values::<f32>("y.npy").last(), Some(&value));
    }
    let space = "[tune]\nrestrict = 'A != B'\n[tune.space]\nA = [0.001, 0.5]\nB = [1e-3]";
    assert_eq!(ProgramFile::parse(space, "t.toml").unwrap().candidates().unwrap(), 1);
}
