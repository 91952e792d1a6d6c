use super::attachments::Attachments;
use super::groups::GroupReader;
use super::mxr::{self, Translation};
use super::node::Node;
use super::step::StepReader;
use super::t1::{self, Limits};
use crate::error::{Error, Result, input, require};
use crate::results::{Param, Params};
use crate::text::{read_text, suggest};
use crate::workload::program::MOST_STEPS;
use crate::workload::space::{Axes, ParamGrid, check_axis, check_param_name};
use crate::workload::{BufferSpec, Program, Sweep};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const CHECK_KEYS: [&str; 4] = ["expect", "reference", "rtol", "atol"];

/// A program file with its parameters still open. It also reads T1 files, and MIGraphX's .mxr files, whose inputs are
/// set as if they were parameters.
///
/// ```
/// let text = "[params]\nn = 1024\n[buffers]\nx = 'f32:{n}'\n[[step]]\nop = 'sum'\nargs = ['x']\nout = 'total'";
/// let program = hiptime::ProgramFile::parse(text, "sum.toml")?.set("n", 4096)?.program()?;
/// # Ok::<(), hiptime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ProgramFile {
    pub(super) path: PathBuf,
    pub(super) root: Node,
    pub(super) grid: ParamGrid,
    /// Before any was pinned.
    pub(super) written_axes: Axes,
    /// `None` unless it is a T1 file.
    pub(crate) t1_limits: Option<Limits>,
    /// The params that stand for a `#define` of the source's own.
    pub(super) overriding: Vec<String>,
    /// Its `[sweep]`, without what was pinned.
    pub(crate) sweep: Sweep,
    pub(super) attachments: Attachments,
    /// It takes the place of what the file says of right outputs, when it is tuned.
    pub(super) given_reference: Option<PathBuf>,
    /// The file whose buffers, params and check it takes.
    pub(super) base: Option<Arc<ProgramFile>>,
}

impl ProgramFile {
    /// Reads the file at `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_alone(path.as_ref())?.with_base()
    }

    fn open_alone(path: &Path) -> Result<Self> {
        match mxr::is_compiled_program(path) {
            true => Ok(Self::translated(path, mxr::translate(path)?)),
            false => Self::parse_alone(&read_text(path)?, path.into()),
        }
    }

    fn of_tree(path: PathBuf, root: Node, grid: ParamGrid) -> Self {
        ProgramFile {
            path,
            root,
            written_axes: grid.axes.clone(),
            grid,
            t1_limits: None,
            overriding: Vec::new(),
            sweep: Sweep::default(),
            attachments: Attachments::default(),
            given_reference: None,
            base: None,
        }
    }

    fn translated(path: &Path, Translation { root, attachments }: Translation) -> Self {
        let grid = ParamGrid { params: Params::new(), axes: Axes::new() };
        ProgramFile { attachments, ..Self::of_tree(path.into(), root, grid) }
    }

    /// As if the bytes were a .mxr file's.
    #[cfg(feature = "fuzzing")]
    pub(crate) fn of_compiled_bytes(bytes: &[u8]) -> Result<Self> {
        let path = Path::new("fuzzed.mxr");
        Ok(Self::translated(path, mxr::translate_bytes(bytes, path)?))
    }

    /// Parses `text` as if it were the file at `path`, which its own paths are relative to.
    pub fn parse(text: &str, path: impl Into<PathBuf>) -> Result<Self> {
        Self::parse_alone(text, path.into())?.with_base()
    }

    fn with_base(mut self) -> Result<Self> {
        let Some(node) = self.root.get("base") else { return Ok(self) };
        let open = || {
            let base = Self::open_alone(&self.folder().join(node.text(&self.grid.params)?))?;
            require!(base.root.get("base").is_none(), "{} has a base itself; name that one", base.path.display());
            Ok(base)
        };
        let base = node.at(open()).map_err(|error| located(&self.path, error))?;
        for (name, value) in base.grid.problem() {
            self.grid.params.entry(name).or_insert(value);
        }
        Ok(ProgramFile { base: Some(base.into()), ..self })
    }

    /// Its base, at the problem that these params are of.
    pub(super) fn base_at(&self, params: &Params) -> Result<Option<Self>> {
        let Some(base) = &self.base else { return Ok(None) };
        let mut shared = params.clone();
        shared.retain(|name, _| base.has_param(name) && !self.grid.axes.contains_key(name));
        base.at(&shared).map(Some)
    }

    fn parse_alone(text: &str, path: PathBuf) -> Result<Self> {
        let parts = || {
            let text = text.trim_start_matches('\u{feff}');
            let (root, t1_limits) = match crate::text::is_json(text) {
                true => t1::convert(text, path.parent().unwrap_or(Path::new("")))
                    .map(|(root, limits)| (root, Some(limits)))?,
                false => (Node::parse(text)?, None),
            };
            root.check_keys(
                &[
                    "name", "base", "params", "buffers", "views", "pointers", "step", "flops", "bytes", "check",
                    "tune", "sweep",
                ],
                "the file",
            )?;
            root.get("check").map_or(Ok(()), |table| table.check_keys(&CHECK_KEYS, "[check]"))?;
            if let Some(extra) = root.items_of("step").get(MOST_STEPS) {
                return Err(extra.error("a program has at most 100,000 steps"));
            }
            let axes = axes(&root)?;
            let mut params = Params::new();
            for entry in root.entries_of("params")? {
                entry.at(check_param_name(&entry.key))?;
                params.insert(entry.key.clone(), entry.param()?);
            }
            for (name, values) in &axes {
                params.entry(name.clone()).or_insert_with(|| values[0].clone());
            }
            let sweep = sweep(&root, &axes)?;
            for (name, value) in sweep.points().next().unwrap_or_default() {
                params.entry(name).or_insert(value);
            }
            Ok((root, ParamGrid { params, axes }, t1_limits, sweep))
        };
        let (root, grid, t1_limits, sweep) = parts().map_err(|error| located(&path, error))?;
        Ok(ProgramFile { t1_limits, sweep, ..Self::of_tree(path, root, grid) })
    }

    /// Overrides a parameter, and refuses an unknown name. A tuned or swept parameter is pinned to the value.
    pub fn set(mut self, name: &str, value: impl Into<Param>) -> Result<Self> {
        let value = value.into();
        if mxr::is_compiled_program(&self.path) {
            let inputs = self.attachments.inputs.keys();
            require!(self.has_param(name), "{} has no input `{name}`; {}", self.path.display(), suggest(name, inputs));
            return self.attachments.set_input(name, &value.to_string()).map(|()| self);
        }
        if self.t1_limits.is_some() && !self.has_param(name) {
            if let Some(sizes) = t1::problem_sizes(name, &value) {
                return sizes.into_iter().try_fold(self, |file, (name, size)| file.set(name, size));
            }
            if self.own_defines()?.iter().any(|(own, _)| own == name) {
                self.overriding.push(name.into());
                self.grid.params.insert(name.into(), Param::Whole(0));
            }
        }
        let known = &self.grid.params;
        known
            .get(name)
            .ok_or_else(|| input!("{} has no param `{name}`; {}", self.path.display(), suggest(name, known.keys())))?;
        self.grid.set(name, value);
        self.sweep = self.sweep.only(|swept| swept != name);
        Ok(self)
    }

    /// With each param of `point` set.
    pub(crate) fn at(&self, point: &Params) -> Result<Self> {
        point.iter().try_fold(self.clone(), |file, (name, value)| file.set(name, value.clone()))
    }

    /// Its program's, at the params as they are set.
    pub(crate) fn name(&self) -> Result<String> {
        self.name_at(&self.grid.params)
    }

    fn name_at(&self, params: &Params) -> Result<String> {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy().into();
        self.root.get("name").map_or(Ok(stem), |name| name.text(params))
    }

    pub(crate) fn params(&self) -> &Params {
        &self.grid.params
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    fn own_defines(&self) -> Result<Vec<(String, String)>> {
        Ok(self.unchecked_program()?.calls().flat_map(|call| call.code.own_defines()).collect())
    }

    /// The macros and params of a T1 file that still have a value which its `ProblemSize` had in `before`.
    #[cfg(feature = "cli")]
    pub(crate) fn sizes_left_behind(&self, before: &ProgramFile) -> Params {
        let is_changed =
            |name: &&str| self.t1_limits.is_some() && self.grid.params.get(*name) != before.grid.params.get(*name);
        let old =
            Vec::from_iter(t1::PROBLEM_SIZES.into_iter().filter(is_changed).map(|name| &before.grid.params[name]));
        let defines = if old.is_empty() { Vec::new() } else { self.own_defines().unwrap_or_default() };
        let defines = defines
            .into_iter()
            .filter(|(name, _)| !self.has_param(name))
            .map(|(name, value)| (name, Param::from(&*value)));
        let params = self.grid.problem().into_iter().filter(|(name, _)| self.grid.axes.contains_key(name));
        defines.chain(params).filter(|(_, value)| old.contains(&value)).collect()
    }

    /// The tuned params that were not set, and so have their first values.
    #[cfg(feature = "cli")]
    pub(crate) fn open_choices(&self) -> Params {
        self.grid.params.clone().into_iter().filter(|(name, _)| self.grid.is_tuned(name)).collect()
    }

    /// Whether the file has a parameter of this name.
    pub fn has_param(&self, name: &str) -> bool {
        self.grid.params.contains_key(name) || self.has_input(name)
    }

    /// Whether it is a compiled program with this input, which can be set as a param can.
    pub(crate) fn has_input(&self, name: &str) -> bool {
        self.attachments.inputs.contains_key(name)
    }

    /// The program that the parameters make, without what the file says of right outputs.
    pub(crate) fn unchecked_program(&self) -> Result<Program> {
        self.program_with(&self.grid.params)
    }

    /// The program at these values, without what the file says of right outputs.
    pub(crate) fn program_with(&self, params: &Params) -> Result<Program> {
        let base = self.base_at(params)?.map(|base| base.unchecked_program()).transpose()?;
        let build = || {
            let mut program = Program::new(self.name_at(params)?);
            if let Some(base) = &base {
                program.take_buffers_of(base);
            }
            for entry in self.root.entries_of("buffers")? {
                let text = entry.text(params)?;
                let attached = self.attachments.buffers.get(&entry.key).cloned();
                let spec = attached
                    .map_or_else(|| BufferSpec::parse_in(&text, self.folder()), Ok)
                    .map_err(|error| error.within(format_args!("buffer {} = `{text}`", entry.key)));
                entry.at(spec.and_then(|spec| program.add_buffer(&entry.key, spec)))?;
            }
            let steps = self.root.items_of("step");
            if steps.is_empty() {
                return Err(self.root.error("the program has no steps; add a [[step]] with an `op` or a `kernel`"));
            }
            let views = self.root.entries_of("views")?.iter().map(|view| (view.key.as_str(), view)).collect();
            let defined = &self.defined_axes()?;
            let overriding = &self.overriding;
            let reader =
                StepReader { folder: self.folder(), defined, overriding, views, attachments: &self.attachments };
            GroupReader::new(reader).add_steps(&mut program, steps, &mut params.clone())?;
            for holder in self.root.entries_of("pointers")? {
                for target in holder.entries()? {
                    target.at(program.add_pointers(&holder.key, &target.key, target.whole(params)?))?;
                }
            }
            if let Some(base) = &base {
                program.drop_unused_buffers_of(base);
            }
            program.tuned = self.grid.axes.keys().cloned().collect();
            let amount = |key| self.root.get(key).map(|node| node.amount(params)).transpose();
            let flops = amount("flops")?.or(program.flops);
            let bytes = amount("bytes")?.or(program.bytes);
            Ok(program.with_params(params.clone()).with_work(flops, bytes))
        };
        build().map_err(|error| located(&self.path, error))
    }

    /// The tuned params that `no_define` does not name.
    fn defined_axes(&self) -> Result<Vec<&String>> {
        let mut names: Vec<_> = self.grid.axes.keys().collect();
        for node in self.root.get("tune").map_or(&[][..], |tune| tune.items_of("no_define")) {
            let name = node.text(&self.grid.params)?;
            if !self.grid.axes.contains_key(&name) {
                return Err(node.error(format_args!(
                    "`no_define` names `{name}`, which is not a tuned param; {}",
                    suggest(&name, names)
                )));
            }
            names.retain(|known| **known != name);
        }
        Ok(names)
    }

    pub(super) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }
}

fn axes(root: &Node) -> Result<Axes> {
    let Some(tune) = root.get("tune") else { return Ok(Axes::new()) };
    tune.check_keys(&[&["space", "restrict", "no_define", "objective", "check"][..], &CHECK_KEYS].concat(), "[tune]")?;
    let axis = |entry: &Node| {
        let values = entry.items().iter().map(Node::param).collect::<Result<Vec<_>>>()?;
        entry.at(check_axis(&entry.key, &values)).map(|()| (entry.key.clone(), values))
    };
    tune.entries_of("space")?.iter().map(axis).collect()
}

fn sweep(root: &Node, tuned: &Axes) -> Result<Sweep> {
    root.entries_of("sweep")?.iter().try_fold(Sweep::default(), |sweep, entry| {
        let name = &entry.key;
        entry.at(check_param_name(name))?;
        if tuned.contains_key(name) {
            return Err(entry.error(format_args!("`{name}` is both tuned and swept; keep it in one table")));
        }
        let values = entry.items().iter().map(Node::param).collect::<Result<Vec<_>>>()?;
        entry.at(match (entry.parts(), &values[..]) {
            (None, [Param::Text(text)]) => sweep.parse_axis(&format!("{name}={text}")),
            _ => sweep.axis(name, values),
        })
    })
}

/// Makes `file:line: message` of an error that starts with its line.
pub(super) fn located(path: &Path, error: Error) -> Error {
    input!("{}:{error}", path.display())
}
