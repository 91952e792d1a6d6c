//! `Arguments` and `ReferenceArguments`.

use super::expressions::Translator;
use super::field::Field;
use crate::code::Code;
use crate::error::Result;
use crate::tensor::DType;
use crate::text::{is_identifier, suggest};
use crate::workload::file::node::{Node, escaped};
use indexmap::IndexMap;

/// The entries of a program file's tables.
#[derive(Default)]
pub(super) struct Arguments {
    pub params: Vec<Node>,
    pub buffers: Vec<Node>,
    pub args: Vec<Node>,
    pub symbols: Vec<Node>,
    /// Expressions for bytes of dynamic shared memory.
    pub shared: Vec<String>,
    pub check: Vec<Node>,
    /// Each buffer's type and size.
    shapes: IndexMap<String, String>,
}

/// The type of its parts, and how many each element has.
fn element_of(argument: &Field) -> Result<(DType, u64)> {
    let field = argument.need("Type")?;
    let name = field.text()?.to_lowercase();
    if name == "custom" {
        return Ok((DType::U8, argument.need("TypeSize")?.number()? as u64));
    }
    let vector = ["half", "float", "double", "int", "uint"].into_iter().find_map(|part| {
        let is_width = |width: &u64| [2, 4].contains(width) || ([8, 16].contains(width) && !part.ends_with("int"));
        Some((part, name.strip_prefix(part)?.parse().ok().filter(is_width)?))
    });
    let (part, width) = vector.unwrap_or((&name, 1));
    Ok((field.at(part.parse())?, width))
}

fn generated(argument: &Field, translator: &Translator) -> Result<String> {
    Ok(format!(":formula={}", translator.of_index(&argument.need("DataSource")?)?))
}

fn fill_of(argument: &Field, dtype: DType, translator: &Translator) -> Result<String> {
    let value = argument.get("FillValue").map(|value| value.number()).transpose()?;
    // The others would run a script, or read a file that does not say what it holds.
    Ok(match (argument.keyword("FillType", &["Constant", "Random", "Generator"])?, value) {
        (Some("Generator"), _) => generated(argument, translator)?,
        (Some("Constant"), None) => ":zeros".into(),
        (Some("Constant") | None, Some(value)) => format!(":fill={value}"),
        (Some(_), Some(value)) if value > 0.0 && dtype != DType::Bool => format!(":uniform=0..{value}"),
        _ if dtype.is_float() => ":normal".into(),
        _ => String::new(),
    })
}

impl Arguments {
    pub fn read(kernel: &Field, code: &Code, translator: &Translator) -> Result<Self> {
        let mut arguments = Arguments::default();
        for (place, argument) in kernel.items_of("Arguments").iter().enumerate() {
            let name = argument.get("Name").map_or(Ok(format!("arg{place}")), |name| name.text())?;
            arguments.add(argument, &name, code, translator)?;
        }
        arguments.add_references(kernel, translator)?;
        Ok(arguments)
    }

    fn add(&mut self, argument: &Field, name: &str, code: &Code, translator: &Translator) -> Result<()> {
        let (dtype, width) = element_of(argument)?;
        let place = &argument.place;
        let kind = argument.keyword("MemoryType", &["Scalar", "Vector", "Local", "Symbol"])?;
        let kind = kind.unwrap_or(if argument.get("Size").is_some() { "Vector" } else { "Scalar" });
        if kind == "Scalar" {
            let value = argument.need("FillValue")?;
            if width > 1 {
                return Err(argument.error("a scalar cannot have a vector's or a custom type; write a program file"));
            }
            let value =
                if value.number().is_ok() { value.text()? } else { format!("{{{}}}", translator.expression(&value)?) };
            self.args.push(Node::of_text("args", place, format!("{dtype}={value}")));
            return Ok(());
        }
        let size = match argument.get("Size") {
            None if kind == "Symbol" => "1".into(),
            _ => self.size(&argument.need("Size")?, name, translator)?,
        };
        if kind == "Local" {
            self.shared.push(format!("{size} * {}", width * dtype.size() as u64));
            return Ok(());
        }
        let shape = format!("{dtype}:{{{size}}}{}", if width > 1 { format!("x{width}") } else { String::new() });
        self.buffers.push(Node::of_text(name, place, format!("{shape}{}", fill_of(argument, dtype, translator)?)));
        self.shapes.insert(name.into(), shape);
        if kind == "Vector" {
            self.args.push(Node::of_text("args", place, escaped(name)));
        }
        let is_constant = argument
            .get("MemType")
            .is_some_and(|kind| kind.text().is_ok_and(|kind| kind.eq_ignore_ascii_case("Constant")));
        if kind == "Symbol" || (is_constant && code.has_variable(name)) {
            self.symbols.push(Node::of_text(name, place, escaped(name)));
        }
        Ok(())
    }

    /// A size that is only a number becomes a param, so that it can be set.
    fn size(&mut self, size: &Field, name: &str, translator: &Translator) -> Result<String> {
        let param = format!("{name}_size");
        match size.number() {
            Ok(number) if is_identifier(&param) && !translator.axes.contains_key(&param) => {
                self.params.push(Node::of_param(&param, &size.place, number as i64));
                Ok(param)
            }
            _ => Ok(format!("int{}", translator.expression(size)?)),
        }
    }

    fn add_references(&mut self, kernel: &Field, translator: &Translator) -> Result<()> {
        let mut expect = Vec::new();
        let mut rtol = Vec::new();
        let mut atol = Vec::new();
        for reference in kernel.items_of("ReferenceArguments") {
            let target = reference.need("TargetName")?;
            let place = &reference.place;
            let name = target.text()?;
            let unknown =
                || target.error(format_args!("there is no argument `{name}`; {}", suggest(&name, self.shapes.keys())));
            let shape = self.shapes.get(&name).ok_or_else(unknown)?;
            let fill = match reference.keyword("FillType", &["Constant", "Generator"])? {
                Some("Generator") => generated(&reference, translator)?,
                _ => format!(":fill={}", reference.need("FillValue")?.number()?),
            };
            expect.push(Node::of_text(&name, place, format!("{shape}{fill}")));
            if let Some(threshold) = reference.get("ValidationThreshold") {
                let methods = ["AbsoluteDifference", "SideBySideComparison", "SideBySideRelativeComparison"];
                let is_relative = reference.keyword("ValidationMethod", &methods)? == Some(methods[2]);
                let (given, other) = if is_relative { (&mut rtol, &mut atol) } else { (&mut atol, &mut rtol) };
                given.push(Node::of_param(&name, &threshold.place, threshold.number()?));
                other.push(Node::of_param(&name, &threshold.place, 0));
            }
        }
        let tables =
            [("expect", expect), ("rtol", rtol), ("atol", atol)].into_iter().filter(|(_, entries)| !entries.is_empty());
        self.check = tables
            .map(|(key, entries)| Node::of_table(key, "KernelSpecification.ReferenceArguments", entries))
            .collect();
        Ok(())
    }
}
