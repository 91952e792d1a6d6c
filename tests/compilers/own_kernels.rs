//! kernels/, examples/ and fused expressions, for each compiler and GPU.

use crate::{rocm, with_only};
use hiptime::{Code, Context, Kernel, Program, time_op, time_program};
use hiptime_standin::StandIn;
use std::path::{Path, PathBuf};

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let found: Vec<_> = paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect();
    assert!(!found.is_empty(), "{folder} has no .{extension} file");
    found
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

/// A file of several kernels has compiled when hiptime asks which of them is meant.
fn assert_compiles(ctx: &Context, code: &Code, path: &Path) {
    // SAFETY: the stand-in runs no kernel.
    if let Err(error) = unsafe { Kernel::load(ctx, code, None) } {
        assert!(error.to_string().contains("name one as the entry"), "{}: {error}", path.display());
    }
}

fn everything_compiles(compiler: &'static str, target: &str) {
    if !with_only(compiler) {
        return;
    }
    let standin = StandIn::new(&[("ARCH", target)]);
    let ctx = rocm::open(&standin, 0).unwrap();
    // As hiptime compiles them when no embedded object fits: from memory, with the embedded headers.
    let header =
        |path: PathBuf| (&*path.file_name().unwrap().to_string_lossy().into_owned().leak(), &*read(&path).leak());
    let headers = &*Vec::from_iter(files("kernels", "h").into_iter().map(header)).leak();
    for path in files("kernels", "hip") {
        assert_compiles(&ctx, &Code::source(read(&path)).with_headers(headers), &path);
    }

    let peaks = Code::source("#include \"peaks_matrix.h\"").with_headers(headers);
    assert_compiles(&ctx, &peaks, Path::new("peaks_matrix.h"));

    // An example that a program file names may need its defines.
    let programs: Vec<_> = files("examples", "toml").into_iter().map(|path| (read(&path), path)).collect();
    for source in files("examples", "hip") {
        let name = format!("{:?}", source.file_name().unwrap());
        match programs.iter().find(|(text, _)| text.contains(&name)) {
            // SAFETY: the stand-in runs no kernel.
            Some((_, path)) => drop(time_program(&ctx, &unsafe { Program::load(path).unwrap().trust() }, 1).unwrap()),
            None => assert_compiles(&ctx, &Code::file(&source).unwrap(), &source),
        }
    }

    let shapes = ["f16:64x256", "f16:64x256:strides=1x64", "f16:256"].map(|shape| shape.parse().unwrap());
    let every_function = "max(relu(a*b+c), min(gelu(a), sigmoid(b))) / sqrt(abs(exp(a) - log(b) * tanh(c)))";
    time_op(&ctx, &every_function.parse().unwrap(), &shapes, 1).unwrap();
    let log = standin.take_log();
    assert!(log.launches("").iter().any(|launch| launch.target == target), "nothing was compiled for {target}");
}

macro_rules! each_pair {
    ($($name:ident: $compiler:literal, $target:literal;)*) => {$(
        #[test]
        fn $name() {
            everything_compiles($compiler, $target);
        }
    )*};
}

each_pair! {
    hipcc_gfx90a: "hipcc", "gfx90a:sramecc+:xnack-";
    hipcc_gfx1030: "hipcc", "gfx1030";
    hiprtc_gfx90a: "hiprtc", "gfx90a:sramecc+:xnack-";
    hiprtc_gfx942: "hiprtc", "gfx942:sramecc+:xnack-";
    hiprtc_gfx1030: "hiprtc", "gfx1030";
    hiprtc_gfx1100: "hiprtc", "gfx1100";
    hiprtc_gfx1201: "hiprtc", "gfx1201";
}
