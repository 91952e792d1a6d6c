use super::node::Node;
use super::step::StepReader;
use crate::error::{Error, Result, input};
use crate::results::{Param, Params};
use crate::text::{is_identifier, join, read_text, suggest};
use crate::workload::program::MOST_STEPS;
use crate::workload::{BufferSpec, Program};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

const CHECK_KEYS: [&str; 4] = ["expect", "reference", "rtol", "atol"];

/// A program file with its parameters still open. docs/programs.md describes the format.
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
    pub(super) params: Params,
    /// The values of each tuned parameter.
    pub(super) axes: Vec<(String, Vec<Param>)>,
}

impl ProgramFile {
    /// Reads the file at `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(&read_text(path.as_ref())?, path.as_ref())
    }

    /// Parses `text` as if it were the file at `path`, which its own paths are relative to.
    pub fn parse(text: &str, path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        let parts = || {
            let root = Node::parse(text.trim_start_matches('\u{feff}'))?;
            root.check_keys(&["name", "params", "buffers", "step", "flops", "bytes", "check", "tune"], "the file")?;
            root.get("check").map_or(Ok(()), |table| table.check_keys(&CHECK_KEYS, "[check]"))?;
            if let Some(extra) = root.items_of("step").get(MOST_STEPS) {
                return Err(extra.error("a program has at most 100,000 steps"));
            }
            let axes = axes(&root)?;
            let mut params = Params::new();
            for entry in root.entries_of("params")? {
                params.insert(param_name(entry)?, entry.param()?);
            }
            for (name, values) in &axes {
                params.entry(name.clone()).or_insert_with(|| values[0].clone());
            }
            Ok((root, params, axes))
        };
        let (root, params, axes) = parts().map_err(|error| located(&path, error))?;
        Ok(ProgramFile { path, root, params, axes })
    }

    /// Overrides a parameter, and refuses an unknown name. A tuned parameter is pinned to the value.
    pub fn set(mut self, name: &str, value: impl Into<Param>) -> Result<Self> {
        let value = value.into();
        let unknown = || input!("{} has no param `{name}`; {}", self.path.display(), suggest(name, self.params.keys()));
        let place = self.params.get_index_of(name).ok_or_else(unknown)?;
        // `1e6` is how people write a large size. Only a param that is whole already is known to be no float.
        let has_exponent = |text: &str| text.contains(['e', 'E']) && text.trim().parse::<f64>().is_ok();
        let is_size =
            matches!((&self.params[place], &value), (Param::Whole(_), Param::Text(text)) if has_exponent(text));
        let value = value.as_whole().filter(|_| is_size).map_or(value, Param::Whole);
        self.axes.iter_mut().filter(|(axis, _)| axis == name).for_each(|(_, values)| *values = vec![value.clone()]);
        self.params[place] = value;
        Ok(self)
    }

    /// Whether the file has a parameter of this name.
    pub fn has_param(&self, name: &str) -> bool {
        self.params.contains_key(name)
    }

    /// The program that the parameters make, without what the file says of right outputs.
    pub(crate) fn unchecked_program(&self) -> Result<Program> {
        self.program_with(&self.params)
    }

    /// The program at these values, without what the file says of right outputs.
    pub(crate) fn program_with(&self, params: &Params) -> Result<Program> {
        let build = || {
            let stem = self.path.file_stem().unwrap_or_default().to_string_lossy().into();
            let mut program = Program::new(self.root.get("name").map_or(Ok(stem), |name| name.text(params))?);
            for entry in self.root.entries_of("buffers")? {
                let text = entry.text(params)?;
                let spec = BufferSpec::parse_in(&text, self.folder())
                    .map_err(|error| error.within(format_args!("buffer {} = `{text}`", entry.key)));
                entry.at(spec.and_then(|spec| program.add_buffer(&entry.key, spec)))?;
            }
            let steps = self.root.items_of("step");
            if steps.is_empty() {
                return Err(self.root.error("the program has no steps; add a [[step]] with an `op` or a `kernel`"));
            }
            let reader = StepReader { folder: self.folder(), defined: &self.defined_axes()? };
            steps.iter().try_for_each(|node| reader.add_step(&mut program, node, params))?;
            program.tuned = self.axes.iter().map(|(name, _)| name.clone()).collect();
            let amount = |key| self.root.get(key).map(|node| node.amount(params)).transpose();
            Ok(program.with_params(params.clone()).with_work(amount("flops")?, amount("bytes")?))
        };
        build().map_err(|error| located(&self.path, error))
    }

    /// The tuned params that `no_define` does not name.
    fn defined_axes(&self) -> Result<Vec<&String>> {
        let mut names: Vec<_> = self.axes.iter().map(|(name, _)| name).collect();
        for node in self.root.get("tune").map_or(&[][..], |tune| tune.items_of("no_define")) {
            let name = node.text(&self.params)?;
            if self.axis_of(&name).is_none() {
                return Err(node.error(format_args!(
                    "`no_define` names `{name}`, which is not a tuned param; {}",
                    suggest(&name, names)
                )));
            }
            names.retain(|known| **known != name);
        }
        Ok(names)
    }

    pub(super) fn axis_of(&self, name: &str) -> Option<usize> {
        self.axes.iter().position(|(axis, _)| axis == name)
    }

    /// With each axis at the value in that place of its list.
    pub(super) fn params_at(&self, places: &[usize]) -> Params {
        let mut params = self.params.clone();
        for ((name, values), &place) in self.axes.iter().zip(places) {
            params[name].clone_from(&values[place]);
        }
        params
    }

    pub(super) fn point_name(&self, params: &Params) -> String {
        join(self.axes.iter().map(|(name, _)| format!("{name}={}", params[name])), " ")
    }

    pub(super) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }
}

fn axes(root: &Node) -> Result<Vec<(String, Vec<Param>)>> {
    let Some(tune) = root.get("tune") else { return Ok(Vec::new()) };
    tune.check_keys(&[&["space", "restrict", "no_define"][..], &CHECK_KEYS].concat(), "[tune]")?;
    let axis = |entry: &Node| {
        let values = entry.items().iter().map(Node::param).collect::<Result<Vec<_>>>()?;
        if values.is_empty() || values.iter().collect::<HashSet<_>>().len() < values.len() {
            return Err(entry.error(format_args!("`{}` needs at least one value, and each only once", entry.key)));
        }
        Ok((param_name(entry)?, values))
    };
    tune.entries_of("space")?.iter().map(axis).collect()
}

fn param_name(entry: &Node) -> Result<String> {
    if is_identifier(&entry.key) {
        Ok(entry.key.clone())
    } else {
        Err(entry.error(format_args!("`{}` cannot be a param's name; use letters, digits and _", entry.key)))
    }
}

/// Makes `file:line: message` of an error that starts with its line.
pub(super) fn located(path: &Path, error: Error) -> Error {
    input!("{}:{error}", path.display())
}
