//! The commands and their own flags.

use super::applications::{CaptureArgs, TraceArgs};
use super::flags::{Expected, Formats, Methods, Sampling, ToleranceFlags, definition, seconds, sizes, whole};
use crate::{DType, Device, Objective, Strategy};
use clap::{Args, Parser, Subcommand};
use std::path::PathBuf;
use std::time::Duration;

const ARGUMENT_FORMS: &str = "Arguments:
  f32:1024x768     a buffer of f64 f32 f16 bf16 f8e4m3 f8e5m2 i8…i64 u8…u64 or bool, with any of
                   :strides=1x1024  :zeros  :fill=V  :iota  :uniform=LO..HI  :normal  :out  :reset
  weights.npy      a buffer from a file; also FILE.npz:NAME, FILE.safetensors:NAME, raw FILE.bin, and FILE:TYPE
  u32=5  f32=0.5   a scalar
  float2=1,2       a vector
  '(f32:64,u32=5)' a struct, by its fields; a buffer among them is a pointer
  null  bytes=HEX  a null pointer; a struct by its bytes";

/// Times HIP kernels, ops and whole programs on the device, and says how sure the figure is.
#[derive(Parser)]
#[command(name = "hiptime", bin_name = "hiptime", version, after_help = "Try: hiptime op softmax f32:4096x4096")]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Time a built-in op, or a pointwise expression as one fused kernel
    #[command(after_help = ARGUMENT_FORMS, mut_arg("accesses", |flag| flag.hide(true)))]
    Op(OpArgs),
    /// Time one kernel, from source or from a code object
    #[command(after_help = ARGUMENT_FORMS)]
    Kernel(KernelArgs),
    /// Time one program file, or several
    Run(RunArgs),
    /// Tell which new programs or kernels are faster than an old one, and right; or compare saved reports
    #[command(mut_arg("max_time", |flag| flag.help("Or after timing one pair for this long; confirming a difference may take as long again [default: 2]")))]
    Compare(CompareArgs),
    /// Find the fastest right candidate of a program file's [tune] space, or of a T1 file
    #[command(mut_arg("max_time", |flag| flag.help("The device time of one figure; a finalist may take a few times this. --budget bounds the run [default: 2]")))]
    #[command(mut_arg("accesses", |flag| flag.hide(true)))]
    Tune(TuneArgs),
    /// Give the stored winner for a problem, or for the nearest one
    Lookup(LookupArgs),
    /// Add the entries of other stores to one; where two have an entry, the quicker stays
    Merge {
        /// It is made if there is none
        store: PathBuf,
        #[arg(required = true)]
        others: Vec<PathBuf>,
    },
    /// Run an application as it is, and list its kernels by their share of the device's time
    Trace(TraceArgs),
    /// Take launches out of an application, with their code and data, as a program file
    Capture(CaptureArgs),
    /// Time ops on random shapes and layouts, in two types
    #[command(mut_arg("max_time", |flag| flag.help("Or after timing one case for this long [default: 0.2]")))]
    #[command(mut_arg("accesses", |flag| flag.hide(true)))]
    Fuzz(FuzzArgs),
    /// Describe the kernels in a code object or a program built by hipcc, or compile a source; needs no GPU
    Inspect(InspectArgs),
    /// Write a .mxr or T1 file as a program file to edit
    Convert {
        file: PathBuf,
        /// A new or empty folder
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// List the devices
    Devices {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Say what was found and what is missing, try each method on kernels of known duration, and measure the peaks
    Doctor {
        /// hip:0, cuda:0 or cpu; also HIPTIME_DEVICE
        #[arg(long)]
        device: Option<Device>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Run workloads for another hiptime process
    #[command(hide = true)]
    Worker,
}

#[derive(Args)]
pub(super) struct OpArgs {
    /// softmax, sum, median, matmul, gemm (the GPU maker's library), copy, add, square, or an expression such as 'relu(a*b+c)'
    #[arg(allow_hyphen_values = true)]
    pub op: String,
    /// The input buffers, such as f32:1024x768
    pub inputs: Vec<String>,
    /// The axis of softmax, sum or median; negative counts from the end [default: the last]
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    pub axis: Option<String>,
    #[command(flatten)]
    pub work: Work,
    #[command(flatten)]
    pub timing: Timing,
}

#[derive(Args)]
pub(super) struct KernelArgs {
    /// HIP source, a code object, an offload bundle or a program built by hipcc
    pub file: PathBuf,
    /// The kernel's arguments, in order
    pub args: Vec<String>,
    /// The kernel's name, such as 'scale<float, 4>'; not needed if the file has one kernel
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// The launch's size in blocks
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub grid: Option<String>,
    /// The launch's size in work-items
    #[arg(long, value_name = "X[,Y[,Z]]", conflicts_with = "grid")]
    pub global: Option<String>,
    /// The threads of a block; a Triton kernel knows its own
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub block: Option<String>,
    /// Dynamic shared memory for each block
    #[arg(long, value_name = "BYTES")]
    pub shared: Option<String>,
    /// Fill a __constant__ or __device__ array
    #[arg(long, value_name = "NAME=BUFFER", value_parser = definition)]
    pub symbol: Vec<(String, String)>,
    #[command(flatten)]
    pub compiling: Compiling,
    #[command(flatten)]
    pub work: Work,
    #[command(flatten)]
    pub timing: Timing,
}

#[derive(Args)]
pub(super) struct Work {
    /// The bytes that one run reads and writes, such as 8e6 or '12*n'
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub bytes: Option<String>,
    /// The floating-point operations of one run
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub flops: Option<String>,
}

#[derive(Args)]
pub(super) struct Compiling {
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    pub defines: Vec<String>,
    /// Search a folder for headers
    #[arg(short = 'I', value_name = "DIR")]
    pub includes: Vec<PathBuf>,
    /// Pass one argument to the compiler
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    pub flag: Vec<String>,
    /// Take the file's defines, folders and flags from a project's compile_commands.json, or from the folder of one
    #[arg(long, value_name = "PATH")]
    pub compile_commands: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct InspectArgs {
    /// A code object, an offload bundle or a program built by hipcc; with --arch, also HIP source
    pub file: PathBuf,
    /// The GPU to compile or to list for, such as gfx942
    #[arg(long)]
    pub arch: Option<String>,
    /// Only these kernels: a name, a pattern such as 'rms_norm*', or a template's instance such as 'scale<float, 4>'
    #[arg(long, value_name = "NAME")]
    pub entry: Vec<String>,
    /// name, or the worst first by vgprs, sgprs, spills, lds, scratch, occupancy or instructions
    #[arg(long, value_name = "KEY")]
    pub sort: Option<String>,
    /// List the instructions, with their lines if the file is source
    #[arg(long)]
    pub asm: bool,
    /// Give the occupancy for blocks of this size [default: the largest that the kernel takes]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    pub block: Option<std::vec::Vec<u64>>,
    /// And for this much dynamic shared memory
    #[arg(long, value_name = "BYTES", value_parser = whole::<u32>)]
    pub shared: Option<u32>,
    #[command(flatten)]
    pub compiling: Compiling,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub(super) struct Timing {
    /// Time at each of these values of a param: A,B,C or A..B+STEP or A..B*FACTOR. Arguments take it as {NAME}
    #[arg(long, value_name = "NAME=VALUES", help_heading = "Measuring")]
    pub sweep: Vec<String>,
    /// Measure it all N times, each in a new process, and keep the best. 1 is a single pass over a sweep
    #[arg(long, value_name = "N", value_parser = whole::<u32>, help_heading = "Measuring")]
    pub processes: Option<u32>,
    #[command(flatten)]
    pub methods: Methods,
    #[command(flatten)]
    pub sampling: Sampling,
    #[command(flatten)]
    pub expected: Expected,
    #[command(flatten)]
    pub formats: Formats,
}

#[derive(Args)]
pub(super) struct Overrides {
    /// Override a param, or give an input of a .mxr file a file or a fill. In compare, also define a macro of a new source
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = definition)]
    pub params: Vec<(String, String)>,
}

#[derive(Args)]
pub(super) struct RunArgs {
    /// Program files, or programs that MIGraphX compiled (.mxr)
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub overrides: Overrides,
    /// Take the tuned params from this store's winner
    #[arg(long, value_name = "FILE")]
    pub store: Option<PathBuf>,
    #[command(flatten)]
    pub timing: Timing,
}

#[derive(Args)]
pub(super) struct LookupArgs {
    /// What `tune --store` wrote
    pub store: PathBuf,
    /// The program file that was tuned
    #[arg(required_unless_present = "all")]
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub overrides: Overrides,
    /// hip:0, cuda:0 or cpu; also HIPTIME_DEVICE [default: the first GPU, else cpu]
    #[arg(long)]
    pub device: Option<Device>,
    /// An architecture such as gfx942, in place of a device
    #[arg(long, conflicts_with = "device")]
    pub arch: Option<String>,
    /// List every entry, or those of the file, device or architecture that is given
    #[arg(long, conflicts_with = "params")]
    pub all: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
}

#[derive(Args)]
pub(super) struct CompareArgs {
    /// A program file, a report saved with --json, or op:NAME for that op on the new one's inputs
    pub old: PathBuf,
    /// Others of the same kind; or source or code objects, each to take the place of the old program's kernel
    #[arg(required = true)]
    pub new: Vec<PathBuf>,
    /// Exit with 3 if a new one is missing, or is surely slower and by more than this; with 4 if that cannot be told [default: the precision]
    #[arg(long, value_name = "PCT", value_parser = super::flags::percent)]
    pub fail_slower: Option<Option<f64>>,
    /// Compare at each of these values of a param: A,B,C or A..B+STEP or A..B*FACTOR
    #[arg(long, value_name = "NAME=VALUES")]
    pub sweep: Vec<String>,
    /// Compilers at once [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = whole::<usize>)]
    pub jobs: Option<usize>,
    #[command(flatten)]
    pub overrides: Overrides,
    #[command(flatten)]
    pub rewrite: RewriteFlags,
    /// Leave the outputs unchecked, for programs that are meant to differ in them
    #[arg(long, help_heading = "Checking", conflicts_with_all = ["check", "strict", "rtol", "atol"])]
    pub no_check: bool,
    /// A new one is also wrong if it lacks an output of the old one, or there is nothing to compare
    #[arg(long, help_heading = "Checking")]
    pub check: bool,
    /// For code that may cheat: check every timed run, on inputs that it has never seen; implies --check
    #[arg(long, help_heading = "Checking")]
    pub strict: bool,
    #[command(flatten)]
    pub limits: ToleranceFlags,
    #[command(flatten)]
    pub sampling: Sampling,
    #[command(flatten)]
    pub formats: Formats,
}

#[derive(Args)]
#[command(next_help_heading = "For new ones that are source or code objects")]
pub(super) struct RewriteFlags {
    /// The kernel's name [default: the old one's, or the only one]
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// The launch's size in blocks [default: the old one's]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    pub grid: Option<std::vec::Vec<u64>>,
    /// The launch's size in work-items
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes, conflicts_with = "grid")]
    pub global: Option<std::vec::Vec<u64>>,
    /// The threads of a block [default: the old one's]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    pub block: Option<std::vec::Vec<u64>>,
    /// Dynamic shared memory for each block [default: the old one's]
    #[arg(long, value_name = "BYTES", value_parser = whole::<u32>)]
    pub shared: Option<u32>,
    /// Search a folder for headers
    #[arg(short = 'I', value_name = "DIR")]
    pub include: Vec<PathBuf>,
    /// Pass one argument to the compiler
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    pub flag: Vec<String>,
}

#[derive(Args)]
pub(super) struct TuneArgs {
    /// A program file with a [tune.space] table, a T1 file, or a folder of the candidates that MIGraphX dumped
    #[arg(required_unless_present = "replay")]
    pub file: Option<PathBuf>,
    /// Race the times in a Kernel Tuner cache or T4 results, plain or gzipped, in place of a program
    #[arg(long, value_name = "FILE", conflicts_with_all = ["file", "devices", "journal", "budget", "store", "sweep", "params", "dump", "strict", "expect", "reference", "rtol", "atol"])]
    pub replay: Option<PathBuf>,
    /// Compilers at once [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = whole::<usize>)]
    pub jobs: Option<usize>,
    /// Share the candidates among these devices; the finalists race on the first
    #[arg(long, value_name = "hip:0,hip:1", value_delimiter = ',', conflicts_with = "device")]
    pub devices: Vec<Device>,
    /// Record each result here, and go on from what is here
    #[arg(long, value_name = "FILE")]
    pub journal: Option<PathBuf>,
    /// Try at most this many candidates, each chosen by a model of those before it
    #[arg(long, value_name = "N", value_parser = whole::<usize>, conflicts_with = "sample")]
    pub trials: Option<usize>,
    /// model, random or exhaustive [default: model with --trials or --budget, random with --sample, else exhaustive]
    #[arg(long, value_name = "NAME")]
    pub strategy: Option<Strategy>,
    /// Rank by time, flops or bandwidth: the last two are the file's `flops` or `bytes` over time [default: time]
    #[arg(long, value_name = "NAME")]
    pub objective: Option<Objective>,
    /// Tune for each of these values of a param: A,B,C or A..B+STEP or A..B*FACTOR
    #[arg(long, value_name = "NAME=VALUES", conflicts_with_all = ["t4", "dump"])]
    pub sweep: Vec<String>,
    /// Keep the winners here, and start from those that are here
    #[arg(long, value_name = "FILE")]
    pub store: Option<PathBuf>,
    /// Stop after about this long, with the best so far
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub budget: Option<Duration>,
    /// Try only this many candidates, chosen by the seed
    #[arg(long, value_name = "N", value_parser = whole::<usize>)]
    pub sample: Option<usize>,
    /// Compile the candidates for --arch and run nothing: shows errors, registers and spills, with no GPU
    #[arg(long, requires = "arch", conflicts_with_all = ["replay", "device", "devices", "t4", "plot"])]
    pub compile_only: bool,
    /// Add the winners of a folder to this problem cache of MIGraphX
    #[arg(long, value_name = "FILE")]
    pub export_migraphx: Option<PathBuf>,
    /// plain, as in MIGraphX 7.1, or by-device [default: the file's own, else by-device]
    #[arg(long, value_name = "NAME", requires = "export_migraphx")]
    pub migraphx_format: Option<crate::MigraphxFormat>,
    /// Also write the results in the T4 format
    #[arg(long, value_name = "FILE")]
    pub t4: Option<PathBuf>,
    #[command(flatten)]
    pub overrides: Overrides,
    /// For code that may cheat: check every timed run, on inputs that it has never seen; needs a reference
    #[arg(long, help_heading = "Checking")]
    pub strict: bool,
    /// Leave the outputs unchecked, for candidates that are meant to differ in them
    #[arg(long, help_heading = "Checking", conflicts_with_all = ["strict", "expect", "reference", "rtol", "atol"])]
    pub no_check: bool,
    /// With no reference, take the largest group of candidates that agree to be right
    #[arg(long, help_heading = "Checking")]
    pub majority: bool,
    #[command(flatten)]
    pub expected: Expected,
    #[command(flatten)]
    pub sampling: Sampling,
    #[command(flatten)]
    pub formats: Formats,
}

#[derive(Args)]
pub(super) struct FuzzArgs {
    /// The ops [default: median over axis 0, square and add]
    pub ops: Vec<String>,
    /// The axis of softmax, sum or median
    #[arg(long, value_name = "K", allow_negative_numbers = true, requires = "ops")]
    pub axis: Option<i64>,
    /// The cases of each op
    #[arg(long, value_name = "N", value_parser = whole::<u64>, default_value_t = 100)]
    pub cases: u64,
    /// The most elements in a case
    #[arg(long, value_name = "N", value_parser = whole::<u64>, default_value_t = 1 << 25)]
    pub max_elements: u64,
    /// Two types; a ratio is the second's time over the first's
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = "f32,i32")]
    pub dtypes: Vec<DType>,
    #[command(flatten)]
    pub sampling: Sampling,
    #[command(flatten)]
    pub formats: Formats,
}
