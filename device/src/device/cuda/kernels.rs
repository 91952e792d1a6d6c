//! An open GPU: its modules, their kernels, and launches.

use super::driver::{call, try_call};
use super::gpu::{Gpu, handle, on};
use super::properties::{Limits, text};
use crate::code::{Class, Parameter, Resources, Signature};
use crate::device::LaunchConfig;
use crate::device::backend::{Function, Handle, Module, Stream};
use crate::error::{Error, Result, input};
use crate::results::DeviceInfo;
use crate::text::join;
use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::sys::CUresult::*;
use cudarc::driver::sys::{
    CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, CU_LAUNCH_PARAM_END_AS_INT, CUfunction,
    CUjit_option,
};
use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};

pub(in crate::device) struct Cuda {
    pub(super) gpu: Gpu,
    pub(super) info: DeviceInfo,
    pub(super) capability: u32,
    pub(super) limits: Limits,
}

struct LoadedFunction {
    raw: usize,
    /// The dynamic shared memory that it may have now, and after opting in to more than 48 KiB in all.
    shared_now: AtomicU32,
    shared_at_most: u32,
}

fn c_name(symbol: &str) -> Result<CString> {
    CString::new(symbol).map_err(|_| input!("a name holds a NUL character"))
}

impl Cuda {
    pub(super) fn load_module(&self, mut image: Vec<u8>) -> Result<Handle<Module>> {
        // PTX is read as a C string.
        image.push(0);
        let driver = self.gpu.driver;
        let _selected = self.gpu.select()?;
        let mut module = null_mut();
        let mut log = [0u8; 4096];
        let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), log.len() as *mut c_void];
        // SAFETY: the image and the log outlive the call.
        let status = unsafe {
            try_call!(
                driver,
                cuModuleLoadDataEx(&mut module, image.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
            )
        };
        let arch = &self.info.arch;
        let runtime = &self.info.runtime;
        driver.check("cuModuleLoadDataEx", status).map_err(|error| match error {
            _ if status.is(CUDA_ERROR_NO_BINARY_FOR_GPU) => {
                input!("its code is not for this GPU; compile it with -arch={arch}")
            }
            _ if status.is(CUDA_ERROR_INVALID_PTX) => {
                Error::Compile(format!("the PTX does not compile\n{}", text(&log)))
            }
            _ if [CUDA_ERROR_UNSUPPORTED_PTX_VERSION, CUDA_ERROR_INVALID_IMAGE].iter().any(|&code| status.is(code)) => {
                input!("{error}; it is damaged, or from a CUDA newer than the driver's {runtime}")
            }
            other => other,
        })?;
        // SAFETY: it was just made, and only this handle releases it.
        Ok(unsafe { handle!(self.gpu, module, [cuCtxSynchronize] cuModuleUnload) })
    }

    /// Asking for a function also loads it, so lazy loading never waits for the device behind a closed gate.
    pub(super) fn find_function(&self, module: &Handle<Module>, symbol: &str) -> Result<(Handle<Function>, Signature)> {
        let driver = self.gpu.driver;
        let _selected = self.gpu.select()?;
        let mut function = null_mut();
        let name = c_name(symbol)?;
        // SAFETY: the module is loaded, and the name is a C string.
        unsafe { call!(driver, cuModuleGetFunction(&mut function, module.pointer(), name.as_ptr())) }?;
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: the function's module is loaded.
            unsafe { call!(driver, cuFuncGetAttribute(&mut value, which, function)) }.map(|()| value.max(0) as u32)
        };
        let resources = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS).and_then(|vgprs| {
            let scratch_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?;
            Ok(Resources {
                vgprs,
                allocated_vgprs: vgprs,
                sgprs: None,
                spills: None,
                scratch_bytes,
                limits: self.limits.unit,
            })
        });
        let signature = Signature {
            resources: resources.ok(),
            required_block: None,
            parameters: self.parameters(function)?,
            max_block: Some(attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?),
            static_shared: attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
            partial_blocks: false,
        };
        let loaded = LoadedFunction {
            raw: function as usize,
            shared_now: attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?.into(),
            shared_at_most: self.info.max_shared_bytes.saturating_sub(signature.static_shared),
        };
        Ok((Handle::owning(loaded), signature))
    }

    /// Drivers tell these from CUDA 12.4 on. They give no count, and refuse the place after the last.
    fn parameters(&self, function: CUfunction) -> Result<Option<Vec<Parameter>>> {
        let driver = self.gpu.driver;
        let mut parameters = Vec::new();
        loop {
            let mut offset = 0;
            let mut size = 0;
            // SAFETY: the function's module is loaded.
            match unsafe { try_call!(driver, cuFuncGetParamInfo(function, parameters.len(), &mut offset, &mut size)) } {
                status if status.is(CUDA_ERROR_INVALID_VALUE) => return Ok(Some(parameters)),
                status if status.is(CUDA_ERROR_NOT_SUPPORTED) => return Ok(None),
                status => driver.check("cuFuncGetParamInfo", status)?,
            }
            parameters.push(Parameter { class: Class::Unknown, size, offset });
        }
    }

    pub(super) fn find_variable(&self, module: &Handle<Module>, symbol: &str) -> Result<(u64, u64)> {
        let driver = self.gpu.driver;
        let _selected = self.gpu.select()?;
        let name = c_name(symbol)?;
        let mut address = 0;
        let mut bytes = 0;
        // SAFETY: the module is loaded, and the name is a C string.
        match unsafe {
            try_call!(driver, cuModuleGetGlobal_v2(&mut address, &mut bytes, module.pointer(), name.as_ptr()))
        } {
            status if status.is(CUDA_ERROR_NOT_FOUND) => {
                Err(input!("it has no __constant__ or __device__ variable `{symbol}`"))
            }
            status => driver.check("cuModuleGetGlobal", status).map(|()| (address, bytes as u64)),
        }
    }

    /// # Safety
    /// As for [`Backend::launch`](crate::device::backend::Backend::launch).
    pub(super) unsafe fn launch_function(
        &self,
        stream: &Handle<Stream>,
        function: &Handle<Function>,
        config: &LaunchConfig,
        arguments: &[u8],
    ) -> Result<()> {
        let grid = config.grid().0;
        let shared = config.shared_bytes;
        within("grid", grid, self.limits.grid)?;
        within("block", config.block, self.limits.block)?;
        // SAFETY: `find_function` made it.
        let loaded: &LoadedFunction = unsafe { function.value() };
        let function = loaded.raw as CUfunction;
        if shared > loaded.shared_now.load(Ordering::Acquire) {
            let most = loaded.shared_at_most;
            // SAFETY: the function's module is loaded.
            unsafe {
                on!(
                    self.gpu,
                    cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most as i32)
                )
            }?;
            loaded.shared_now.store(most, Ordering::Release);
        }
        let length = arguments.len();
        let mut extra = [
            CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT as usize,
            arguments.as_ptr() as usize,
            CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT as usize,
            &raw const length as usize,
            CU_LAUNCH_PARAM_END_AS_INT as usize,
        ];
        let extra = if arguments.is_empty() { null_mut() } else { extra.as_mut_ptr().cast() };
        let [x, y, z] = grid;
        let [bx, by, bz] = config.block;
        // SAFETY: the caller vouches for the arguments, and `extra` outlives the call.
        unsafe {
            on!(self.gpu, cuLaunchKernel(function, x, y, z, bx, by, bz, shared, stream.pointer(), null_mut(), extra))
        }
    }
}

/// The driver would say only that a value is invalid.
#[inline]
fn within(what: &str, sizes: [u32; 3], limits: [u32; 3]) -> Result<()> {
    if sizes.iter().zip(&limits).all(|(size, limit)| size <= limit) {
        return Ok(());
    }
    Err(Error::Mismatch(format!(
        "the {what} is too large: it is {}, and this GPU allows {}",
        join(sizes, ","),
        join(limits, ",")
    )))
}
