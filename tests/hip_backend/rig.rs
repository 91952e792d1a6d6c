//! A stand-in GPU with test kernels on it.

use crate::rocm;
use hiptime::{Arg, Code, Context, Kernel, KernelCall, LaunchConfig, Measurement, Method, Options, Result};
use hiptime_standin::StandIn;
use std::sync::OnceLock;
use std::time::Duration;

const SOURCE: &str = r#"
struct Pair { float first, second; };
struct Large { char bytes[3800]; };
__constant__ float weights[4];
namespace tables { __device__ int counts[2]; }
extern "C" {
__global__ void quick() {}
__global__ void slow() {}
__global__ void large(Large) {}
__global__ void mixed(char, float *x, short, double, Pair, const int *absent, int) {}
__global__ void weigh(float *x) { x[threadIdx.x] *= weights[threadIdx.x % 4] + tables::counts[0]++; }
}"#;

pub const VERSIONS: [&str; 3] = ["5", "6", "7"];

/// The kernels above, for the stand-in's default target.
pub fn object() -> Option<&'static [u8]> {
    static OBJECT: OnceLock<Vec<u8>> = OnceLock::new();
    let hipcc = rocm::hipcc()?;
    Some(OBJECT.get_or_init(|| hipcc.build("--genco --offload-arch=gfx90a", &[SOURCE])))
}

/// The stand-in is the last field, so that it looks for leaks after the rest is dropped.
pub struct Rig {
    pub ctx: Context,
    pub code: Code,
    quick: Kernel,
    pub standin: StandIn,
}

impl Rig {
    pub fn new(settings: &[(&str, &str)]) -> Option<Self> {
        let (code, standin) = (Code::object(object()?), StandIn::new(settings));
        let ctx = rocm::open(&standin, 0).unwrap();
        let quick = load(&ctx, &code, "quick").unwrap();
        standin.take_log();
        Some(Rig { ctx, code, quick, standin })
    }

    pub fn kernel(&self, name: &str) -> Kernel {
        load(&self.ctx, &self.code, name).unwrap()
    }

    /// Launches `quick`.
    pub fn launch(&self) -> Result<()> {
        launch(&self.ctx, &self.quick)
    }

    /// One block of a kernel, to run in this process.
    pub fn call(&self, name: &str) -> KernelCall {
        call(&self.code, name)
    }
}

pub fn call(code: &Code, name: &str) -> KernelCall {
    // SAFETY: the stand-in runs no kernel.
    unsafe { KernelCall::new(code.clone()).entry(name).grid(&[1]).block(&[64]).trust() }
}

pub fn load(ctx: &Context, code: &Code, name: &str) -> Result<Kernel> {
    // SAFETY: the stand-in runs no kernel.
    unsafe { Kernel::load(ctx, code, Some(name)) }
}

/// Launches a kernel that takes no arguments.
pub fn launch(ctx: &Context, kernel: &Kernel) -> Result<()> {
    kernel.launch(ctx, &LaunchConfig::blocks([1], [64]), &[] as &[Arg])
}

/// Simulated times settle at once, so the long limit only keeps a busy host from cutting a measurement short.
pub fn by(method: Method) -> Options {
    let mut options = crate::common::quick();
    (options.method, options.max_time) = (method, Duration::from_secs(20));
    options
}

pub fn codes(measured: &Measurement) -> Vec<&str> {
    measured.warnings.iter().map(|warning| warning.code.as_str()).collect()
}

/// Equal as far as the runtime's `f32` of milliseconds can tell.
#[track_caller]
pub fn assert_micros(measured: impl Into<Option<f64>>, expected: f64) {
    let measured = measured.into().expect("a time");
    assert!((measured - expected).abs() <= expected * 1e-6, "{measured} µs, and {expected} was simulated");
}
