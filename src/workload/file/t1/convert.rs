use super::arguments::Arguments;
use super::expressions::{PROBLEM_SIZES, Translator};
use super::field::Field;
use super::options;
use crate::code::Code;
use crate::error::{Result, input};
use crate::expression::{from_python, python_list};
use crate::results::Param;
use crate::text::{join, parse_json};
use crate::workload::file::node::{Node, escaped};
use crate::workload::space::{Axes, check_axis};
use indexmap::IndexSet;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::time::Duration;

const DIMENSIONS: [&str; 3] = ["X", "Y", "Z"];

/// The file's `Budget`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Limits {
    pub trials: Option<usize>,
    /// Of the candidates.
    pub fraction: Option<f64>,
    pub duration: Option<Duration>,
}

/// `folder` is the file's own.
pub(in crate::workload::file) fn convert(text: &str, folder: &Path) -> Result<(Node, Limits)> {
    let value = parse_json(text).map_err(|(line, cause)| input!("{line}: this is not valid JSON ({cause})"))?;
    let file = Field { value: &value, place: String::new() };
    let Some((space, kernel)) = file.get("ConfigurationSpace").zip(file.get("KernelSpecification")) else {
        return Err(input!(
            "1: a T1 file has a ConfigurationSpace and a KernelSpecification, and this JSON does not; for a Kernel Tuner cache or T4 results, use --replay"
        ));
    };
    kernel.keyword("Language", &["HIP", "CUDA"])?;

    let (axes, mut params, tune) = read_space(&space)?;
    let mut translator = Translator { axes: &axes, problem: Vec::new() };
    translator.problem = read_problem(&kernel, &translator, &mut params)?;
    let path = kernel_path(&kernel.need("KernelFile")?, folder)?;
    let arguments = Arguments::read(&kernel, &kernel.at(Code::file(folder.join(&path)))?, &translator)?;
    let step = read_step(&kernel, &path, &arguments, &translator)?;
    params.extend(arguments.params);

    let tables = [
        ("params", params),
        ("buffers", arguments.buffers),
        ("step", step),
        ("check", arguments.check),
        ("tune", tune),
    ];
    let mut entries = Vec::from(tables.map(|(key, entries)| Node::of_table(key, &kernel.place, entries)));
    if let Some(name) = file.get("General").and_then(|general| general.get("BenchmarkName")) {
        entries.push(Node::of_text("name", &name.place, escaped(&name.text()?)));
    }
    Ok((Node::of_table("the file", "1", entries), read_limits(&file)?))
}

/// The axes, the params' defaults, and the entries of `[tune]`.
fn read_space(space: &Field) -> Result<(Axes, Vec<Node>, Vec<Node>)> {
    let mut axes = Axes::new();
    let mut defaults = Vec::new();
    let mut lists = Vec::new();
    for param in space.items_of("TuningParameters") {
        let name = param.need("Name")?.text()?;
        let list = param.need("Values")?;
        let text = if let Value::String(text) = list.value { text.clone() } else { list.value.to_string() };
        let is_bool =
            param.get("Type").is_some_and(|kind| kind.text().is_ok_and(|kind| kind.eq_ignore_ascii_case("bool")));
        let typed = |value: Param| if is_bool { value.typed_like(&Param::Bool(true)) } else { value };
        let values = Vec::from_iter(IndexSet::<_>::from_iter(list.at(python_list(&text))?.into_iter().map(typed)));
        param.at(check_axis(&name, &values))?;
        let default =
            param.get("Default").and_then(|default| default.text().ok()).map(|text| Param::from(&*text).canonical());
        let default = values.iter().find(|value| Some(value.canonical()) == default).unwrap_or(&values[0]);
        defaults.push(Node::of_param(&name, &param.place, default.clone()));
        let items = values.iter().map(|value| Node::of_param(&name, &list.place, value.clone()));
        lists.push(Node::of_list(&name, &list.place, items.collect()));
        if axes.insert(name.clone(), values).is_some() {
            return Err(param.error(format_args!("there are two params named `{name}`")));
        }
    }
    if axes.is_empty() {
        return Err(space.error("it has no `TuningParameters`"));
    }
    let is_misspelt = |key: &&String| {
        let key = key.trim().to_lowercase();
        key != "conditions" && ["condition", "restrict", "constraint"].iter().any(|start| key.starts_with(start))
    };
    if let Some(key) = space.value.as_object().and_then(|fields| fields.keys().find(is_misspelt)) {
        return Err(space.error(format_args!("T1 has no `{key}`; its rules are `Conditions`")));
    }
    let rule = |condition: Field| {
        let expression = if condition.value.is_string() { condition } else { condition.need("Expression")? };
        Ok(Node::of_text("restrict", &expression.place, expression.at(from_python(&expression.text()?))?))
    };
    let rules = space.items_of("Conditions").into_iter().map(rule).collect::<Result<_>>()?;
    let tune = vec![Node::of_table("space", &space.place, lists), Node::of_list("restrict", &space.place, rules)];
    Ok((axes, defaults, tune))
}

/// An expression for each dimension. Those that are numbers become params.
fn read_problem(kernel: &Field, translator: &Translator, params: &mut Vec<Node>) -> Result<Vec<String>> {
    let sizes = kernel.items_of("ProblemSize");
    if let Some(extra) = sizes.get(PROBLEM_SIZES.len()) {
        return Err(extra.error("a problem has at most three dimensions"));
    }
    let size = |(size, name): (&Field, &str)| match size.number() {
        Ok(number) if number.fract() != 0.0 => Err(size.error("it must be a whole number")),
        Ok(number) if !translator.axes.contains_key(name) => {
            params.push(Node::of_param(name, &size.place, number as i64));
            Ok(name.into())
        }
        _ => translator.expression(size),
    };
    sizes.iter().zip(PROBLEM_SIZES).map(size).collect()
}

/// Relative to `folder`. The places are Kernel Tuner's, and a source that was ported to HIP comes before its original.
fn kernel_path(field: &Field, folder: &Path) -> Result<PathBuf> {
    let name = field.text()?;
    let places = [PathBuf::new(), "..".into(), std::env::current_dir().unwrap_or_default()];
    let mut paths = places.iter().flat_map(|place| [place.join(format!("{name}.hip")), place.join(&name)]);
    let missing = || {
        field.error(format_args!("there is no {name} beside this file, in the folder above it, or in the current one"))
    };
    paths.find(|path| folder.join(path).is_file()).ok_or_else(missing)
}

fn read_step(kernel: &Field, path: &Path, arguments: &Arguments, translator: &Translator) -> Result<Vec<Node>> {
    let sizes = |name: &str| {
        let table = kernel.need(name)?;
        let size = |dimension| table.get(dimension).map_or(Ok("1".into()), |size| translator.expression(&size));
        table.need("X").and_then(|_| DIMENSIONS.into_iter().map(size).collect::<Result<Vec<String>>>())
    };
    let block = sizes("LocalSize")?;
    let grid = match &translator.problem[..] {
        [] if kernel.keyword("GlobalSizeType", &["CUDA", "HIP", "Vulkan", "OpenCL"])? == Some("OpenCL") => {
            sizes("GlobalSize")?
                .iter()
                .zip(&block)
                .map(|(items, block)| format!("ceil_div({items}, {block})"))
                .collect()
        }
        [] => sizes("GlobalSize")?,
        problem => {
            let blocks = |axis: usize| {
                let divisors = kernel.items_of(&format!("GridDiv{}", DIMENSIONS[axis]));
                let divisors =
                    divisors.iter().map(|divisor| translator.expression(divisor)).collect::<Result<Vec<_>>>()?;
                let divisor = if divisors.is_empty() { block[axis].clone() } else { join(divisors, " * ") };
                Ok(format!("ceil_div({}, {divisor})", problem.get(axis).map_or("1", String::as_str)))
            };
            (0..3).map(blocks).collect::<Result<_>>()?
        }
    };

    let place = &kernel.place;
    let options::CompilerOptions { mut defines, includes, flags } = options::read(kernel)?;
    // What Kernel Tuner defines.
    defines.push(Node::of_param("kernel_tuner", place, 1));
    for (kind, sizes) in [("grid", &grid), ("block", &block)] {
        for (dimension, size) in ["x", "y", "z"].into_iter().zip(sizes) {
            let name = format!("{kind}_size_{dimension}");
            if !translator.axes.contains_key(&name) {
                defines.push(Node::of_text(&name, place, format!("{{int({size})}}")));
            }
        }
    }
    let mut shared = arguments.shared.clone();
    shared.push(kernel.get("SharedMemory").map_or(Ok("0".into()), |bytes| translator.expression(&bytes))?);
    let list = |key, field: &str, sizes: &[String]| {
        let place = format!("{place}.{field}");
        Node::of_list(key, &place, sizes.iter().map(|size| Node::of_text(key, &place, format!("{{{size}}}"))).collect())
    };
    Ok(vec![
        Node::of_text("kernel", &format!("{place}.KernelFile"), escaped(&path.to_string_lossy())),
        Node::of_text("entry", place, escaped(&kernel.need("KernelName")?.text()?)),
        list("block", "LocalSize", &block),
        list("grid", if translator.problem.is_empty() { "GlobalSize" } else { "ProblemSize" }, &grid),
        Node::of_text("shared", &format!("{place}.SharedMemory"), format!("{{{}}}", join(shared, " + "))),
        Node::of_table("defines", place, defines),
        Node::of_list("include", place, includes),
        Node::of_list("flags", place, flags),
        Node::of_list("args", place, arguments.args.clone()),
        Node::of_table("symbols", place, arguments.symbols.clone()),
    ])
}

fn read_limits(file: &Field) -> Result<Limits> {
    let mut limits = Limits::default();
    for budget in file.items_of("Budget") {
        let field = budget.need("BudgetValue")?;
        let value =
            Some(field.number()?).filter(|value| *value > 0.0).ok_or_else(|| field.error("it must be above 0"))?;
        budget.need("Type")?;
        match budget.keyword("Type", &["ConfigurationCount", "ConfigurationFraction", "TuningDuration"])? {
            Some("ConfigurationCount") => limits.trials = Some(value.ceil() as usize),
            Some("ConfigurationFraction") => limits.fraction = Some(value),
            _ => limits.duration = Duration::try_from_secs_f64(value).ok(),
        }
    }
    Ok(limits)
}
