//! Writes `hip.rs` and `hiprtc.rs` from ROCm 5's headers, into the folder given or into `src/generated`.

use anyhow::{Context, Result};
use std::path::PathBuf;

const HIP_FUNCTIONS: &str = "hip(Init|RuntimeGetVersion|GetErrorName|GetLastError|GetDeviceCount|GetDevice|SetDevice\
    |GetDeviceProperties|DeviceGetAttribute|DeviceGetPCIBusId|DeviceSynchronize|MemGetInfo|Malloc|Free\
    |HostMalloc|HostFree|HostGetDevicePointer|MemcpyAsync|Module(LoadData|Unload|GetFunction|GetGlobal|LaunchKernel)\
    |ExtModuleLaunchKernel|Stream(CreateWithFlags|Destroy|Synchronize|WaitEvent|BeginCapture|EndCapture)\
    |Event(CreateWithFlags|Destroy|Record|Query|Synchronize|ElapsedTime)\
    |Graph(InstantiateWithFlags|Launch|ExecDestroy|Destroy|GetNodes))";
const HIP_CONSTANTS: &str =
    "hip(StreamNonBlocking|EventDefault|EventDisableTiming|HostMallocMapped|HostMallocCoherent)";
const HIPRTC_FUNCTIONS: &str =
    "hiprtc(CreateProgram|DestroyProgram|CompileProgram|GetProgramLog(Size)?|GetCode(Size)?)";

fn main() -> Result<()> {
    let root = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
    let folder = std::env::args_os().nth(1).map_or_else(|| root.join("src/generated"), PathBuf::from);
    let headers = std::env::var("ROCM_PATH").unwrap_or_else(|_| "/usr".into()) + "/include";
    let common = || {
        bindgen::builder()
            .header(root.join("wrapper.h").to_string_lossy())
            .clang_args(["-D__HIP_PLATFORM_AMD__", "-I", &headers])
            .generate_comments(false)
            .layout_tests(false)
            .prepend_enum_name(false)
            .wrap_unsafe_ops(true)
            .disable_header_comment()
    };
    let hip = common().dynamic_library_name("Hip").allowlist_function(HIP_FUNCTIONS).allowlist_var(HIP_CONSTANTS);
    let hiprtc = common().dynamic_library_name("Hiprtc").allowlist_function(HIPRTC_FUNCTIONS);
    for (builder, file) in [(hip, "hip.rs"), (hiprtc, "hiprtc.rs")] {
        let bindings = builder.generate().with_context(|| format!("reading HIP's headers in {headers}"))?;
        bindings.write_to_file(folder.join(file))?;
    }
    Ok(())
}
