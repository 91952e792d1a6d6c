//! Code objects, made when a test first needs them.

use crate::rocm::{self, hipcc};
use hiptime::{Arg, Code, Kernel, KernelInfo, LaunchConfig};
use hiptime_standin::StandIn;
use std::ffi::CString;
use std::io::Write;
use std::ptr::null_mut;
use std::sync::OnceLock;

pub const SOURCE: &str = r#"
struct Triple { float x, y, z; };
extern "C" __global__ void __launch_bounds__(128) reverse(float *x, int n, Triple shift) {
    __shared__ float tile[256];
    tile[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = tile[n - threadIdx.x] + shift.z;
}
extern "C" __global__ void nothing() {}
namespace math {
template <class T, int N> __global__ void scale(T *x, int at) {
    volatile T own[N * 64];
    own[at] = *x;
    *x = own[N];
}
template __global__ void scale<float, 4>(float *, int);
}"#;

pub const KERNELS: [&str; 3] = ["reverse", "nothing", "math::scale<float, 4>"];

/// hipcc's bundle for gfx1030, and for gfx90a with xnack on and off.
pub fn bundle() -> Option<&'static [u8]> {
    static BUNDLE: OnceLock<Vec<u8>> = OnceLock::new();
    let arguments = "--genco --offload-arch=gfx1030 --offload-arch=gfx90a:xnack+ --offload-arch=gfx90a:xnack-";
    hipcc().map(|hipcc| BUNDLE.get_or_init(|| hipcc.build(arguments, &[SOURCE])).as_slice())
}

/// hipcc's plain code object for gfx90a, with any features.
pub fn plain() -> Option<&'static [u8]> {
    static OBJECT: OnceLock<Vec<u8>> = OnceLock::new();
    let arguments = "--genco --no-gpu-bundle-output --offload-arch=gfx90a";
    hipcc().map(|hipcc| OBJECT.get_or_init(|| hipcc.build(arguments, &[SOURCE])).as_slice())
}

pub fn by_hiprtc(options: &str) -> Option<Vec<u8>> {
    static HIPRTC: OnceLock<hip_sys::Hiprtc> = OnceLock::new();
    let (library, source) = (rocm::hiprtc()?, CString::new(SOURCE).unwrap());
    let options: Vec<_> = options.split_whitespace().map(|option| CString::new(option).unwrap()).collect();
    let mut pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    let (mut program, mut length) = (null_mut(), 0);
    // SAFETY: this is hiprtc, called as its header says.
    unsafe {
        let api = HIPRTC.get_or_init(|| hip_sys::Hiprtc::new(library).unwrap());
        api.hiprtcCreateProgram(&mut program, source.as_ptr(), c"k.hip".as_ptr(), 0, null_mut(), null_mut());
        assert_eq!(api.hiprtcCompileProgram(program, pointers.len() as i32, pointers.as_mut_ptr()), 0, "{options:?}");
        api.hiprtcGetCodeSize(program, &mut length);
        let mut code = vec![0u8; length];
        api.hiprtcGetCode(program, code.as_mut_ptr().cast());
        api.hiprtcDestroyProgram(&mut program);
        Some(code)
    }
}

/// A bundle of these code objects. hiptime goes by their metadata, so the entries need no ids.
pub fn bundle_of(objects: &[&[u8]]) -> Vec<u8> {
    let mut bundle = [b"__CLANG_OFFLOAD_BUNDLE__".as_slice(), &objects.len().to_le_bytes()].concat();
    let mut offset = bundle.len() + 24 * objects.len();
    for object in objects {
        bundle.extend([offset, object.len(), 0].into_iter().flat_map(usize::to_le_bytes));
        offset += object.len();
    }
    [bundle, objects.concat()].concat()
}

pub const ZLIB: u16 = 0;
pub const ZSTD: u16 = 1;

/// A compressed bundle as clang lays it out, which claims to unpack to `claimed` bytes.
pub fn compressed(bundle: &[u8], version: u16, method: u16, claimed: usize) -> Vec<u8> {
    let data = if method == ZLIB {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
        encoder.write_all(bundle).and_then(|()| encoder.finish()).unwrap()
    } else {
        ruzstd::encoding::compress_to_vec(bundle, ruzstd::encoding::CompressionLevel::Fastest)
    };
    let sizes = match version {
        1 => (claimed as u32).to_le_bytes().to_vec(),
        2 => [data.len() + 24, claimed].map(|size| (size as u32).to_le_bytes()).concat(),
        _ => [data.len() + 32, claimed].map(usize::to_le_bytes).concat(),
    };
    [b"CCOB".as_slice(), &version.to_le_bytes(), &method.to_le_bytes(), &sizes, &[0; 8], &data].concat()
}

pub fn inspect(bytes: &[u8]) -> hiptime::Result<Vec<KernelInfo>> {
    hiptime::inspect(&Code::object(bytes))
}

/// Launches a kernel with no arguments on a GPU, and gives the target of the code that the runtime got.
pub fn chosen(bytes: &[u8], entry: &str, gpu: &str) -> hiptime::Result<String> {
    let standin = StandIn::new(&[("ARCH", gpu)]);
    let ctx = rocm::open(&standin, 0)?;
    // SAFETY: the stand-in runs no kernel.
    let kernel = unsafe { Kernel::load(&ctx, &Code::object(bytes), Some(entry)) }?;
    kernel.launch(&ctx, &LaunchConfig::blocks([1], [64]), &[] as &[Arg])?;
    Ok(standin.take_log().launches(entry)[0].target.clone())
}
