//! Describes the kernels of compiled code, or of source that it compiles, with no GPU.

use crate::analysis::instructions::{Decoder, Listing};
use crate::code::{Code, VisitKernels, kernels_of, visit_kernels};
use crate::device::toolchain_for;
use crate::error::{Error, Result, input, require};
use crate::pattern::Pattern;
use crate::results::KernelInfo;
use crate::text::{distinct, list, suggest};
use crate::workload::mxr;

type Figure = fn(&KernelInfo) -> i64;

/// What kernels can be sorted by, the highest figure first.
const ORDERS: [(&str, Figure); 8] = [
    ("vgprs", |kernel| kernel.vgprs.into()),
    ("sgprs", |kernel| kernel.sgprs.into()),
    ("spills", |kernel| i64::from(kernel.vgpr_spills) + i64::from(kernel.sgpr_spills)),
    ("lds", |kernel| kernel.lds_bytes.into()),
    ("scratch", |kernel| kernel.scratch_bytes.into()),
    ("occupancy", |kernel| kernel.occupancy.as_ref().map_or(i64::MIN, |found| -i64::from(found.waves_per_simd))),
    ("instructions", |kernel| kernel.instructions.as_ref().map_or(0, |found| found.total.into())),
    ("name", |_| 0),
];

/// Which kernels [`inspect_with`] gives, and how.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct InspectOptions {
    /// Only those for this AMD architecture, such as `gfx942`. Source needs one, and is compiled for it.
    pub arch: Option<String>,
    /// Only those with one of these names, in which `*` stands for any text. In source, a name makes a template's instance.
    pub entries: Vec<String>,
    /// `name`, or the worst first by `vgprs`, `sgprs`, `spills`, `lds`, `scratch`, `occupancy` or `instructions`.
    pub sort: Option<String>,
    /// Whether each gets its [disassembly](KernelInfo::asm).
    pub asm: bool,
}

/// Lists every kernel of an AMD code object, an offload bundle, a program built by hipcc or a .mxr file, once for each
/// target.
pub fn inspect(code: &Code) -> Result<Vec<KernelInfo>> {
    inspect_with(code, &InspectOptions::default())
}

/// Like [`inspect`], for one AMD architecture such as `gfx942`. Source is compiled, with no GPU.
///
/// `entries` name the kernels wanted, a template's instances among them. With none, it lists all that there are.
pub fn inspect_for(code: &Code, arch: &str, entries: &[&str]) -> Result<Vec<KernelInfo>> {
    let entries = entries.iter().map(|&entry| entry.into()).collect();
    inspect_with(code, &InspectOptions { arch: Some(arch.into()), entries, ..Default::default() })
}

/// Like [`inspect`], for some of the kernels, in an order, or with their disassembly.
pub fn inspect_with(code: &Code, options: &InspectOptions) -> Result<Vec<KernelInfo>> {
    Ok(inspect_decoding(code, options, usize::MAX)?.kernels)
}

#[derive(Default)]
pub(crate) struct Inspection {
    pub kernels: Vec<KernelInfo>,
    /// Why some that were to have instructions have none.
    pub undecoded: Option<Error>,
}

/// Decoding takes most of a library's time, so of more than `most_decoded` kernels none is, unless the options need it.
pub(crate) fn inspect_decoding(code: &Code, options: &InspectOptions, most_decoded: usize) -> Result<Inspection> {
    let order = options.sort.as_deref().map(order_named).transpose()?;
    let needs_instructions = options.asm || order.is_some_and(|(name, _)| name == "instructions");
    let mut selection = Selection::new(code, options)?;
    let mut decoder = Decoder::default();
    let mut found = Inspection::default();
    let listing = match (options.asm, code.is_source()) {
        (false, _) => Listing::None,
        (true, false) => Listing::Plain,
        (true, true) => Listing::WithLines(code),
    };
    let entries = selection.entries_to_compile.clone();
    visit_objects(code, options, &entries, &mut |object, mut kernels| {
        kernels.retain(|kernel| selection.takes(kernel));
        if needs_instructions || found.kernels.len() + kernels.len() <= most_decoded {
            found.undecoded = found.undecoded.take().or(decoder.decode(object, &mut kernels, listing).err());
        }
        found.kernels.extend(kernels);
        Ok(())
    })?;
    selection.check(code)?;
    if needs_instructions && found.kernels.iter().all(|kernel| kernel.instructions.is_none()) {
        found.undecoded.take().map_or(Ok(()), Err)?;
    }
    if !needs_instructions && found.kernels.len() > most_decoded {
        found.kernels.iter_mut().for_each(|kernel| kernel.instructions = None);
        found.undecoded = None;
    }
    if let Some((_, figure)) = order {
        found.kernels.sort_by(|a, b| figure(b).cmp(&figure(a)).then_with(|| a.name.cmp(&b.name)));
    }
    Ok(found)
}

fn order_named(word: &str) -> Result<(&'static str, Figure)> {
    let found = ORDERS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(word.trim()));
    found.ok_or_else(|| input!("cannot sort by `{word}`; {}", suggest(word, ORDERS.map(|(name, _)| name))))
}

fn visit_objects(
    code: &Code,
    options: &InspectOptions,
    entries: &[Option<String>],
    visit: &mut VisitKernels,
) -> Result<()> {
    if let Some(path) = code.path().filter(|path| mxr::is_compiled_program(path)) {
        return mxr::code_in(path)?.iter().try_for_each(|code| visit_kernels(code, visit));
    }
    let Some(arch) = options.arch.as_ref().filter(|_| code.is_source()) else { return visit_kernels(code, visit) };
    let code = if options.asm { code.clone().with_lines() } else { code.clone() };
    let built = toolchain_for(arch)?.1.build(&code, entries)?;
    built.images.iter().zip(kernels_of(&built)?).try_for_each(|(image, kernels)| visit(image, kernels))
}

/// Which kernels are wanted, and what has been seen of the others.
struct Selection<'a> {
    target: Option<String>,
    /// Each with whether a kernel has matched it.
    patterns: Vec<(&'a String, Pattern, bool)>,
    entries_to_compile: Vec<Option<String>>,
    other_targets: indexmap::IndexSet<String>,
    other_names: Vec<String>,
    has_target: bool,
}

impl<'a> Selection<'a> {
    fn new(code: &Code, options: &'a InspectOptions) -> Result<Self> {
        let are_compiled = code.is_source() && !options.entries.iter().any(|entry| is_pattern(entry));
        let (names, patterns) =
            if are_compiled { (&options.entries[..], &[][..]) } else { (&[][..], &options.entries[..]) };
        Ok(Selection {
            target: options.arch.as_deref().map(crate::code::parse_target).transpose()?,
            patterns: patterns.iter().map(|entry| (entry, Pattern::new(entry), false)).collect(),
            entries_to_compile: names.iter().cloned().map(Some).collect(),
            other_targets: Default::default(),
            other_names: Vec::new(),
            has_target: false,
        })
    }

    fn takes(&mut self, kernel: &KernelInfo) -> bool {
        if self.target.as_ref().is_some_and(|target| !kernel.fits(target)) {
            self.other_targets.insert(kernel.target.clone());
            return false;
        }
        self.has_target = true;
        let mut is_taken = self.patterns.is_empty();
        for (_, _, has_matched) in self.patterns.iter_mut().filter(|(_, pattern, _)| pattern.matches(&kernel.symbol)) {
            *has_matched = true;
            is_taken = true;
        }
        self.other_names.extend((!is_taken).then(|| kernel.name.clone()));
        is_taken
    }

    fn check(mut self, code: &Code) -> Result<()> {
        self.other_targets.sort();
        require!(
            self.has_target || self.other_targets.is_empty(),
            "{} has code for {}, and none for {}",
            code.name(),
            list(&self.other_targets),
            self.target.unwrap_or_default()
        );
        match self.patterns.iter().find(|(.., has_matched)| !has_matched) {
            Some((entry, ..)) => {
                Err(input!("{} has no kernel `{entry}`; {}", code.name(), suggest(entry, distinct(&self.other_names))))
            }
            None => Ok(()),
        }
    }
}

/// After a type among a template's arguments, `*` makes a pointer.
fn is_pattern(entry: &str) -> bool {
    let stands_alone = ["<*", ",*"].iter().any(|start| entry.replace(' ', "").contains(start));
    stands_alone || entry.ends_with('*') || entry.split(['<', '(']).next().is_some_and(|name| name.contains(['*', '?']))
}

/// Gives each kernel its occupancy for one launch, or none if it cannot take that, with why not. It fails if none can.
#[doc(hidden)]
pub fn set_launch(kernels: &mut [KernelInfo], block: Option<u32>, shared: u32) -> Result<Vec<Error>> {
    let mut refusals = Vec::new();
    for kernel in kernels.iter_mut() {
        match kernel.occupancy_for(block, shared) {
            Ok(occupancy) => kernel.occupancy = occupancy,
            Err(error) => {
                kernel.occupancy = None;
                refusals.push(error);
            }
        }
    }
    if refusals.len() == kernels.len() && !refusals.is_empty() {
        return Err(refusals.swap_remove(0));
    }
    Ok(refusals)
}
