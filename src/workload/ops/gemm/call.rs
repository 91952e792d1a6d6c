//! Chooses the library for a product.

use super::cublas::Cublas;
use super::hipblaslt::Hipblaslt;
use super::library::{Blas, Plan};
use super::problem::Problem;
use super::rocblas::Rocblas;
use super::settings::GemmSettings;
use crate::code::Toolchain;
use crate::code::library::{cuda_folders, entries_named, site_packages, under_variables};
use crate::device::{Buffer, Context};
use crate::error::{Error, Result};
use crate::results::Device;
use crate::text::join;
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};

/// A library by its name, as one device has it open.
type Opened = (Device, &'static str, Weak<dyn Blas>);

thread_local! {
    /// All products on a device share a library's handles and workspaces, for as long as there is any.
    static OPEN: RefCell<Vec<Opened>> = const { RefCell::new(Vec::new()) };
}

/// A product that is ready to be queued.
pub(crate) struct GemmCall {
    plan: Box<dyn Plan>,
    /// Its name and its version.
    pub library: String,
    ctx: Context,
    _buffers: Vec<Buffer>,
}

/// The libraries for a device, the preferred one first, and the folders that they may be in.
fn candidates(ctx: &Context) -> (&'static [&'static str], Vec<PathBuf>) {
    let beside_runtime = ctx.info().library.as_deref().and_then(Path::parent).map(Path::to_owned);
    match ctx.toolchain() {
        Toolchain::Amd { .. } => {
            let folders = beside_runtime.into_iter().chain(under_variables(&["ROCM_PATH"], "lib"));
            // ROCm's wheels keep the libraries in a package of their own.
            let wheels = site_packages().into_iter().flat_map(|root| entries_named(&root, "_rocm_sdk_libraries"));
            (&["hipblaslt", "rocblas"], folders.chain(wheels.map(|wheel| wheel.join("lib"))).collect())
        }
        Toolchain::Nvidia { .. } => {
            let wheels = site_packages().into_iter().map(|root| root.join("nvidia/cublas/lib"));
            (&["cublas"], cuda_folders().into_iter().chain(wheels).chain(beside_runtime).collect())
        }
        Toolchain::Host { .. } | Toolchain::Observed { .. } => (&[], Vec::new()),
    }
}

fn open(ctx: &Context, name: &'static str) -> Result<Rc<dyn Blas>> {
    let device = ctx.info().device();
    OPEN.with_borrow_mut(|all| {
        all.retain(|(.., library)| library.strong_count() > 0);
        if let Some(library) =
            all.iter().find(|entry| (entry.0, entry.1) == (device, name)).and_then(|entry| entry.2.upgrade())
        {
            return Ok(library);
        }
        let (_, folders) = candidates(ctx);
        let library = match name {
            "hipblaslt" => Hipblaslt::open(ctx, &folders),
            "rocblas" => Rocblas::open(&folders),
            _ => Cublas::open(&folders),
        }?;
        all.push((device, name, Rc::downgrade(&library)));
        Ok(library)
    })
}

impl GemmCall {
    pub fn new(ctx: &Context, settings: &GemmSettings, inputs: &[&Buffer], out: &Buffer) -> Result<Self> {
        let problem = Problem::of_buffers(settings, inputs, out)?;
        let (names, _) = candidates(ctx);
        let mut refusals = Vec::new();
        for &name in names.iter().filter(|name| settings.library.as_deref().is_none_or(|wanted| wanted == **name)) {
            let planned = ctx.as_current(|| {
                open(ctx, name).and_then(|library| Ok((library.describe(), library.plan(ctx, &problem)?)))
            });
            match planned {
                Ok((library, plan)) => {
                    let buffers = inputs.iter().chain([&out]).map(|&buffer| buffer.clone()).collect();
                    return Ok(GemmCall { plan, library, ctx: ctx.clone(), _buffers: buffers });
                }
                Err(error @ (Error::Unavailable(_) | Error::Device(_))) => refusals.push(error),
                Err(error) => return Err(error),
            }
        }
        let wanted = settings.library.as_deref().unwrap_or("a GPU maker's library");
        Err(Error::Unavailable(match refusals[..] {
            [] => format!(
                "gemm calls {wanted}, which {} does not have; the op matmul is hiptime's own",
                ctx.info().device()
            ),
            _ => format!("gemm cannot run: {}", join(refusals, "; ")),
        }))
    }

    /// The device must be the thread's current one.
    pub fn queue(&self, stream: &Context) -> Result<()> {
        self.plan.queue(stream)
    }
}

impl Drop for GemmCall {
    /// A library frees its workspace without waiting for the work that uses it.
    fn drop(&mut self) {
        drop(self.ctx.synchronize_device());
    }
}
