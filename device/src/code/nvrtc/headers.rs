//! What stands for HIP's headers under NVRTC, and what to install when one of CUDA's is missing.

use crate::code::compiler::Unit;
use crate::code::headers::{BF16, BFLOAT16, C_HEADERS, HIP_HEADERS};
use crate::code::prelude;

/// HIP's headers that a source must ask for, each with hiptime's.
const OWN_HEADERS: [(&str, &str); 3] = [
    ("hip/hip_complex.h", "complex.h"),
    ("hip/hip_math_constants.h", "math_constants.h"),
    ("hip/hip_fp8.h", "cuda/fp8.h"),
];
/// And those that CUDA has under another name.
const RENAMED_HEADERS: [(&str, &str); 4] = [
    ("hip/hip_cooperative_groups.h", "cooperative_groups.h"),
    ("hip/cooperative_groups/hip_reduce.h", "cooperative_groups/reduce.h"),
    ("hip/cooperative_groups/hip_scan.h", "cooperative_groups/scan.h"),
    ("hip/cooperative_groups/memcpy_async.h", "cooperative_groups/memcpy_async.h"),
];

/// Signs in a log, each with its cure.
const CURES: [(&[&str], &str); 4] = [
    (
        &["source file \"nv/", "source file \"cuda/", "source file \"cub/"],
        "CUDA's C++ library was not found beside NVRTC; install nvidia-cuda-cccl (-cu12 for CUDA 12) or the toolkit",
    ),
    (
        &["source file \"crt/"],
        "CUDA's crt headers were not found beside NVRTC; install nvidia-cuda-crt (nvidia-cuda-nvcc-cu12 for CUDA 12) or the toolkit",
    ),
    (
        &["source file \"hip", "source file \"roc"],
        "that header is ROCm's, and CUDA has none like it; guard it with #ifndef __HIP_PLATFORM_NVIDIA__",
    ),
    (
        &["_fnuz\" is undefined", "_FNUZ\" is undefined"],
        "NVIDIA GPUs have no fnuz formats; use __hip_fp8_e4m3 or __hip_fp8_e5m2 under #ifdef __HIP_PLATFORM_NVIDIA__",
    ),
];
const SIGNS_OF_NO_HEADERS: [&str; 6] = ["half", "bfloat16", "\"__h", "cuda_", "\"cooperative_groups", "\"mma.h"];
const WITHOUT_HEADERS: &str = "CUDA's headers were not found beside NVRTC, and without them __half has only its \
                               conversions; install nvidia-cuda-runtime (-cu12 for CUDA 12) or the toolkit";

/// The name and the text of each header that NVRTC gets from memory.
pub(super) fn in_memory(unit: &Unit) -> Vec<(String, String)> {
    let in_prelude = HIP_HEADERS.iter().chain(&C_HEADERS).chain(&[BFLOAT16, BF16]);
    let mut headers = Vec::from_iter(in_prelude.map(|name| (name.to_string(), "\n".to_owned())));
    headers.extend(OWN_HEADERS.map(|(name, own)| (name.to_owned(), unit.own_header(own))));
    headers.extend(RENAMED_HEADERS.map(|(name, cudas)| (name.to_owned(), format!("#include <{cudas}>\n"))));
    headers.extend(prelude::headers(unit.code).into_iter().map(|(name, text)| (name, text.to_owned())));
    headers
}

/// What to do about a failed compile, if a header is its cause.
pub(super) fn cure(log: &str, has_cudas_headers: bool) -> Option<&'static str> {
    let shows = |signs: &[&str]| signs.iter().any(|sign| log.contains(sign));
    match CURES.iter().find(|(signs, _)| shows(signs)) {
        Some((_, cure)) => Some(cure),
        None if !has_cudas_headers && shows(&SIGNS_OF_NO_HEADERS) => Some(WITHOUT_HEADERS),
        None => None,
    }
}
