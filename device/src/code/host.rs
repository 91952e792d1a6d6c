//! The system's C++ compiler, which makes a shared library of HIP source for the cpu back end.

use super::compiler::{self, Compiled, Compiler, Unit};
use super::dependencies::in_rule_for_make;
use super::failure::{Cause, Failure};
use super::headers::{BF16, BFLOAT16, HIP_HEADERS};
use super::library::{file_identity, host_compiler};
use super::names::{Names, address_of, demangle, demangle_in_full, is_instance};
use super::outline::Kind;
use super::precompiled::{Made, Precompiled, compile_quickly};
use super::project::{Project, Texts};
use super::rewriting::with_macros_for_attributes;
use super::tokens::directives;
use crate::error::{Error, Result};
use crate::key::{Compile, KeyBuilder};
use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, SymbolKind};
use std::collections::BTreeMap;
use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

/// As on AMD's GPUs.
pub const HOST_SHARED_BYTES: u32 = 64 << 10;

const PRELUDE: &str = "hiptime/cpu/runtime.h";

/// Each function then holds its frame against the limit of its thread's stack. See prelude/cpu/stack.h.
const STACK_CHECKS: &[&str] =
    if cfg!(target_arch = "x86_64") { &["-fsplit-stack", "-DHIPTIME_STACK_CHECKS"] } else { &[] };

const OBSERVER: &str = "hiptime/cpu/observer.h";

/// These keep each access and each branch of the source, and have it call the observer.
const OBSERVING: [&str; 3] = ["-DHIPTIME_OBSERVED", "-fsanitize=thread", "-fno-builtin"];
const OBSERVING_BY_GCC: [&str; 3] = ["-Og", "-fno-tree-fre", "-fsanitize-coverage=trace-pc"];
const OBSERVING_BY_CLANG: [&str; 4] =
    ["-O0", "-fsanitize-coverage=bb,no-prune,trace-pc", "-mllvm", "-tsan-instrument-read-before-write"];

/// What the compiler says of code that only a GPU can run, and what to call it.
const GPU_ONLY: [(&str, &str); 16] = [
    ("no such instruction", "inline assembly"),
    ("__builtin_amdgcn_mfma", "matrix instructions"),
    ("__builtin_amdgcn_wmma", "matrix instructions"),
    ("rocwmma", "matrix instructions"),
    ("in 'asm'", "inline assembly"),
    ("in asm", "inline assembly"),
    ("Assembler messages", "inline assembly"),
    ("<inline asm>", "inline assembly"),
    ("__builtin_amdgcn", "this AMD built-in function"),
    ("hiptime_grid_barrier", "a barrier for the whole grid"),
    ("this_multi_grid", "a group of several devices"),
    ("hipTextureObject_t", "textures"),
    ("tex1D", "textures"),
    ("tex2D", "textures"),
    ("tex3D", "textures"),
    ("hipSurfaceObject_t", "surfaces"),
];

/// HIP's headers that a source must ask for, each with hiptime's.
const OWN_HEADERS: [(&str, &str); 8] = [
    (BF16, "bf16.h"),
    ("hip/hip_fp8.h", "cpu/fp8.h"),
    ("hip/hip_complex.h", "complex.h"),
    ("hip/hip_math_constants.h", "math_constants.h"),
    ("hip/hip_cooperative_groups.h", "cpu/groups.h"),
    ("hip/cooperative_groups/hip_reduce.h", "cpu/groups.h"),
    ("hip/cooperative_groups/hip_scan.h", "cpu/groups.h"),
    ("hip/cooperative_groups/memcpy_async.h", "cpu/groups.h"),
];

pub(super) struct Host {
    program: PathBuf,
    wave_size: u32,
    is_observed: bool,
}

impl Host {
    pub fn find(wave_size: u32, is_observed: bool) -> Option<Self> {
        Some(Host { program: host_compiler()?, wave_size, is_observed })
    }

    fn is_clang(&self) -> bool {
        static ANSWERS: Mutex<BTreeMap<PathBuf, bool>> = Mutex::new(BTreeMap::new());
        *crate::lock(&ANSWERS).entry(self.program.clone()).or_insert_with(|| {
            let version = Command::new(&self.program).arg("--version").output();
            version.is_ok_and(|version| String::from_utf8_lossy(&version.stdout).contains("clang"))
        })
    }

    /// All but the input and the output.
    fn command(&self, unit: &Unit, folder: &Path, options: &[&str], users_folders: &[&Path]) -> Command {
        let mut command = Command::new(&self.program);
        command.args([
            "-c",
            "-std=c++17",
            "-fPIC",
            "-w",
            "-fno-strict-aliasing",
            "-fno-math-errno",
            "-fno-trapping-math",
        ]);
        command.args(["-fno-semantic-interposition", "-ftls-model=local-dynamic", "-ffunction-sections", "-pipe"]);
        command.args(["-MD", "-MT", "kernel.o", "-MF"]).arg(folder.join("headers"));
        command.arg(format!("-DHIPTIME_WAVE_SIZE={}", self.wave_size)).args(options);
        command.arg("-I").arg(folder.join("include"));
        for folder in users_folders {
            command.arg("-I").arg(folder);
        }
        // The prelude is C++17.
        command.args(unit.code.flags_with_standard(17));
        // The loader would give every library the first one's copy of a template's or an inline function's statics.
        command.args((!self.is_clang()).then_some("-fno-gnu-unique"));
        if self.is_observed {
            command.args(OBSERVING).args(if self.is_clang() { &OBSERVING_BY_CLANG[..] } else { &OBSERVING_BY_GCC });
        }
        command
    }

    fn precompile(&self, unit: &Unit, options: &[&str]) -> Result<Made, Failure> {
        let workspace = unit.workspace([])?;
        let folder = workspace.path();
        let mut command = self.command(unit, folder, options, &[]);
        command.args(["-x", "c++-header"]).arg(folder.join("include").join(PRELUDE));
        let bytes = compiler::run(&mut command, &folder.join("prelude.gch"))?;
        if !bytes.starts_with(b"gpch") {
            return Err(Error::Unavailable("only GCC finds a precompiled header by itself".into()).into());
        }
        Ok(Made { bytes, files_read: in_rule_for_make(&folder.join("headers")) })
    }

    fn compile_object(&self, unit: &Unit, folder: &Path, ending: &str, options: &[&str]) -> Result<Made, Failure> {
        let source = folder.join("kernel.cpp");
        let has_bf16 = unit.text.contains("bfloat16") || unit.sources.mention("bfloat16");
        let bf16 = if has_bf16 { "#include \"hiptime/bf16.h\"\n" } else { "" };
        let text = with_macros_for_attributes(unit.text.clone());
        compiler::write(&source, &format!("#include \"{PRELUDE}\"\n{bf16}{text}{ending}"))?;

        let compile = |precompiled: Option<&Precompiled>| {
            let beside_prelude = folder.join(format!("include/{PRELUDE}.gch"));
            drop(std::fs::remove_file(&beside_prelude));
            if let Some(precompiled) = precompiled {
                drop(std::os::unix::fs::symlink(precompiled.path(), &beside_prelude));
            }
            let mut command = self.command(unit, folder, options, &Vec::from_iter(unit.code.search_folders()));
            let bytes = compiler::run(command.arg(&source), &folder.join("kernel.o"))?;
            let mut files_read = in_rule_for_make(&folder.join("headers"));
            files_read.extend(precompiled.iter().flat_map(|precompiled| precompiled.files_read()));
            Ok(Made { bytes, files_read })
        };
        compile_quickly(self, unit, options, || self.precompile(unit, options), compile)
    }

    /// The C++ name of each entry, without and with its parameter list, from the symbols of a quick, unoptimised build.
    fn resolve_entries(&self, unit: &Unit, folder: &Path) -> Result<(Vec<String>, Vec<String>), Failure> {
        let object = self.compile_object(unit, folder, "", &["-DHIPTIME_LIST_KERNELS"])?.bytes;
        let file = parse(&object)?;
        let marked = file.section_by_name("hiptime_kernels").map(|section| section.index());
        let is_kernel = |symbol: &ElfSymbol64| {
            let protected = symbol.elf_symbol().st_visibility() == object::elf::STV_PROTECTED;
            symbol.kind() == SymbolKind::Text && (protected || (marked.is_some() && symbol.section_index() == marked))
        };
        // A kernel's lambdas inherit its visibility. Their names start with _ZZ.
        let symbols = file.symbols().filter(is_kernel).filter_map(|symbol| symbol.name().ok());
        let symbols: Vec<_> = symbols.filter(|name| !name.starts_with("_ZZ")).collect();
        let names = Names::new(symbols.iter().copied());
        let resolve = |entry: &Option<String>| match entry {
            Some(instance) if is_instance(instance) => Ok((instance.clone(), instance.clone())),
            _ => {
                let symbol = symbols[names.find(entry.as_deref())?];
                Ok((demangle(symbol), demangle_in_full(symbol).unwrap_or_else(|| symbol.into())))
            }
        };
        unit.entries.iter().map(resolve).collect()
    }

    fn build(&self, unit: &Unit, folder: &Path, entries: &[String]) -> Result<Compiled, Failure> {
        let mut ending = String::from("#line 1 \"<entry>\"\n");
        for (index, entry) in entries.iter().enumerate() {
            ending += &format!(
                "static hiptime_registration<({address})> hiptime_entry_{index}(R\"entry({entry})entry\");\n\
                 [[__gnu__::__used__]] static void hiptime_parameters_{index}(decltype({address})) {{}}\n",
                address = address_of(entry)
            );
        }
        ending += "extern \"C\" { char hiptime_anchor; }\n";
        ending += "extern \"C\" hiptime_kernel_list hiptime_list_kernels() { return hiptime_first_kernel(); }\n";
        let Made { bytes: object, files_read } =
            self.compile_object(unit, folder, &ending, &[&["-O3", "-march=native"], STACK_CHECKS].concat())?;

        // An `extern __shared__` array is an undefined thread-local symbol. They all name the same storage.
        let file = parse(&object)?;
        let undefined = file.symbols().filter(|symbol| symbol.is_undefined() && symbol.kind() == SymbolKind::Tls);
        let label = |name| format!(".globl {name}\n.hidden {name}\n.type {name}, %tls_object\n{name}:\n");
        let labels: String = undefined.filter_map(|symbol| symbol.name().ok()).map(label).collect();
        let mut command = Command::new(&self.program);
        command
            .args(["-shared", "-Wl,-Bsymbolic,--no-undefined,--as-needed,--gc-sections"])
            .arg(folder.join("kernel.o"));
        // Only what the entries call is linked, so the rest may call what does not exist here.
        let variables = file
            .symbols()
            .filter(|symbol| symbol.kind() == SymbolKind::Data && symbol.is_global() && symbol.is_definition());
        let variables = variables.filter_map(|symbol| symbol.name().ok()).filter(|name| !name.starts_with("_ZT"));
        let observer = self.is_observed.then_some("hiptime_observer");
        let exported = String::from_iter(variables.chain(observer).map(|name| format!("\"{name}\"; ")));
        compiler::write(
            &folder.join("exports"),
            &format!("{{ global: hiptime_list_kernels; {exported}local: *; }};\n"),
        )?;
        command.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(folder.join("exports"));
        // GCC also calls such an array's initialiser, even if the array is unused. In a template it does not first test for it.
        let undefined = file.symbols().filter(|symbol| symbol.is_undefined()).filter_map(|symbol| symbol.name().ok());
        let empty_function = |name| format!(".text\n.globl {name}\n.hidden {name}\n{name}: ret\n");
        let initialisers: String = undefined.filter(|name| name.starts_with("_ZTH")).map(empty_function).collect();
        if !labels.is_empty() || !initialisers.is_empty() {
            let alignment = if self.is_observed { HOST_SHARED_BYTES } else { 64 };
            let storage = initialisers
                + &format!(".section .tbss,\"awT\",%nobits\n.balign {alignment}\n{labels}.zero {HOST_SHARED_BYTES}\n");
            compiler::write(&folder.join("shared.s"), &(storage + ".section .note.GNU-stack,\"\",%progbits\n"))?;
            command.arg(folder.join("shared.s"));
        }
        if self.is_observed {
            command.args(["-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset", "-O1", "-fPIC", "-w", "-x", "c++"]);
            command.arg(folder.join("include").join(OBSERVER));
        }
        Ok(Compiled {
            parameter_lists: (0..entries.len()).map(|index| parameter_list(&file, index).unwrap_or_default()).collect(),
            files_read,
            ..Compiled::new(compiler::run(&mut command, &folder.join("kernel.so"))?, entries.into())
        })
    }
}

/// The name of the source's kernel, if it plainly has just one.
fn only_kernel(unit: &Unit) -> Option<String> {
    let texts = Texts::new(unit.sources.texts());
    let project = Project::new(&texts, &unit.code.defines);
    let mut kernels =
        project.declarations().filter(|&found| found.1.kind == Kind::MacroUse || project.may_be_kernel(found));
    let (Some(found @ (_, kernel)), None) = (kernels.next(), kernels.next()) else { return None };
    let [name] = kernel.names[..] else { return None };
    let is_plain = kernel.kind == Kind::Function
        && kernel.scope.is_empty()
        && !kernel.is_qualified
        && !project.head_has(found, &["template"].into())
        && project.macros.bodies(name).is_empty()
        // A conditional may hide one kernel from the outline, or take this one away.
        && !unit.sources.texts().any(|text| directives(text).into_iter().any(|range| text[range].contains("if")));
    is_plain.then(|| name.into())
}

/// From the symbol of a function that takes a pointer to the entry, and so spells out its types.
fn parameter_list(file: &ElfFile64<Endianness>, entry: usize) -> Option<String> {
    let start = format!("hiptime_parameters_{entry}(void (*)");
    let symbols =
        file.symbols().filter_map(|symbol| symbol.name().ok()).filter(|name| name.contains("hiptime_parameters_"));
    symbols.filter_map(demangle_in_full).find_map(|name| Some(name.strip_prefix(&start)?.strip_suffix(')')?.into()))
}

fn parse(object: &[u8]) -> Result<ElfFile64<'_, Endianness>> {
    ElfFile64::parse(object)
        .map_err(|error| Error::Compile(format!("the C++ compiler made no ELF object ({error}); check its flags")))
}

impl Compiler for Host {
    fn describe(&self) -> String {
        format!("C++, {}", self.program.display())
    }

    /// With -march=native, machines that share a cache must not share code.
    fn identify(&self, key: &mut KeyBuilder<Compile>) {
        let lines =
            std::fs::File::open("/proc/cpuinfo").into_iter().flat_map(|file| std::io::BufReader::new(file).lines());
        let features =
            lines.map_while(Result::ok).find(|line| line.starts_with("flags") || line.starts_with("Features"));
        key.add(("C++", file_identity(&self.program), self.wave_size, self.is_observed, features));
    }

    fn advice(&self, log: &str) -> Option<String> {
        let says = |sign: &str| log.lines().any(|line| !line.starts_with(' ') && line.contains(sign));
        if let Some((_, what)) = GPU_ONLY.iter().find(|(sign, _)| says(sign)) {
            return Some(format!(
                "the cpu back end cannot run {what}; this kernel needs a GPU. With none, `hiptime inspect FILE --arch gfx942` shows whether it compiles, and its registers"
            ));
        }
        says("ext_vector_type_needs_clang")
            .then(|| "on the cpu back end, ext_vector_type needs clang: set HIPTIME_CXX=clang++".into())
    }

    fn compile(&self, unit: &Unit) -> Result<Compiled, Failure> {
        let in_prelude = HIP_HEADERS.into_iter().chain([BFLOAT16]).map(|name| (name, String::new()));
        let folder = unit.workspace(in_prelude.chain(OWN_HEADERS.map(|(name, own)| (name, unit.own_header(own)))))?;
        let build = |entries: &[_]| self.build(unit, folder.path(), entries);

        // Entries that are named exactly save a run of the compiler.
        let as_named =
            unit.entries.iter().map(|entry| entry.clone().or_else(|| only_kernel(unit))).collect::<Option<Vec<_>>>();
        let first = match as_named.as_deref().map(build) {
            Some(outcome @ (Ok(_) | Err(Failure::Other(Error::Machine(_))))) => return outcome,
            // No other spelling of the entries would mend an error that is not in them.
            Some(Err(Failure::Rejected(rejection))) if rejection.cause != Cause::Entry => {
                return Err(Failure::Rejected(rejection));
            }
            failed => failed,
        };
        let (plain, resolved) = self.resolve_entries(unit, folder.path())?;
        let with_plain_names = match first {
            Some(failed) if as_named.as_ref() == Some(&plain) => failed,
            _ => build(&plain),
        };
        match with_plain_names {
            // Not every type can be spelt as it is demangled, so parameter lists come last.
            Err(error @ Failure::Rejected(_)) if resolved != plain => build(&resolved).or(Err(error)),
            outcome => outcome,
        }
    }
}
