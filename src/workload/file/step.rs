//! The `[[step]]` tables.

use super::attachments::Attachments;
use super::node::Node;
use crate::code::Code;
use crate::error::Result;
use crate::results::Params;
use crate::tensor::Shape;
use crate::text::is_identifier;
use crate::workload::buffer_spec::split_file;
use crate::workload::view::split_view;
use crate::workload::{Argument, KernelCall, Op, Program, Step};
use std::collections::HashMap;
use std::path::Path;

const COMMON_KEYS: [&str; 5] = ["name", "args", "stream", "after", "bytes"];
const OP_KEYS: [&str; 3] = ["op", "axis", "out"];
const KERNEL_KEYS: [&str; 11] = [
    "kernel",
    "entry",
    "grid",
    "global",
    "block",
    "shared",
    "defines",
    "symbols",
    "include",
    "flags",
    "compile_commands",
];

pub(super) struct StepReader<'a> {
    /// What paths are relative to.
    pub folder: &'a Path,
    /// The tuned params that become defines.
    pub defined: &'a [&'a String],
    /// The params that take the place of a source's own `#define`.
    pub overriding: &'a [String],
    /// The `[views]` table, whose texts are filled in where they are used.
    pub views: HashMap<&'a str, &'a Node>,
    pub attachments: &'a Attachments,
}

impl StepReader<'_> {
    /// An op's own new buffers are added to the program.
    pub fn read(&self, program: &mut Program, node: &Node, params: &Params) -> Result<Step> {
        node.check_keys(&[&COMMON_KEYS[..], &OP_KEYS, &KERNEL_KEYS, &["repeat"]].concat(), "a step")?;
        let (mut step, kind, foreign_keys) = match (node.get("op"), node.get("kernel")) {
            (Some(op), None) => (self.op_step(program, node, op, params)?, "an op", &KERNEL_KEYS[..]),
            (None, Some(kernel)) => {
                (Step::kernel(self.kernel_call(program, node, kernel, params)?), "a kernel", &OP_KEYS[..])
            }
            _ => return Err(node.error("a step needs either `op` or `kernel`, and not both")),
        };
        if let Some(entry) = foreign_keys.iter().find_map(|key| node.get(key)) {
            return Err(entry.error(format_args!("`{}` does not apply to {kind}; remove it", entry.key)));
        }
        if let Some(name) = node.get("name") {
            step = step.name(name.text(params)?);
        }
        if let Some(stream) = node.get("stream") {
            step = step.stream(stream.whole(params)?);
        }
        for earlier in node.items_of("after") {
            step = step.after(earlier.text(params)?);
        }
        step.bytes = node.get("bytes").map(|bytes| bytes.amount(params)).transpose()?;
        Ok(step)
    }

    /// What a name in `[views]` stands for. Any other stands for itself.
    fn resolve(&self, program: &Program, name: &str, params: &Params) -> Result<String> {
        let Some(view) = self.views.get(name) else { return Ok(name.into()) };
        let text = view.text(params)?;
        if program.buffers.contains_key(name) {
            return Err(view.error(format_args!("`{name}` is both a view and a buffer; rename one")));
        }
        view.at(program.view(&text)).map(|_| text)
    }

    /// A buffer's name, a view, a table or a list of a struct's fields, or any of the command line's forms.
    fn argument(&self, program: &Program, node: &Node, params: &Params) -> Result<Argument> {
        if let Some(fields) = node.parts() {
            return fields
                .iter()
                .map(|field| self.argument(program, field, params))
                .collect::<Result<_>>()
                .map(Argument::Struct);
        }
        let named = |text: &str| {
            let (name, rest) = split_view(text);
            let is_new_buffer =
                !rest.is_empty() && (Shape::parse_parts(name, "1").is_ok() || split_file(text).is_some());
            let is_name = rest.is_empty() && is_identifier(name) && !name.eq_ignore_ascii_case("null");
            let is_known = program.buffers.contains_key(name) && !is_new_buffer;
            (is_known || is_name || rest.contains("offset="))
                .then(|| program.view(text).map(|_| Argument::Named(text.into())))
        };
        let text = node.text(params)?;
        let resolved = |text: &str| match self.views.contains_key(text) {
            true => Some(self.resolve(program, text, params).map(Argument::Named)),
            false => named(text),
        };
        // A view's mistake is told at the view's own line.
        self.resolve(program, &text, params)?;
        node.at(Argument::parse_in(&text, self.folder, &resolved))
    }

    fn op_step(&self, program: &mut Program, node: &Node, name: &Node, params: &Params) -> Result<Step> {
        let mut op: Op = name.at(name.text(params)?.parse())?;
        if let Some(axis) = node.get("axis") {
            op = op.axis(axis.whole(params)?);
        }
        let own_name = |rest: String| format!("step{}.{rest}", program.steps.len() + 1);
        let out = node
            .get("out")
            .map_or(Ok(own_name("out".into())), |out| self.resolve(program, &out.text(params)?, params))?;
        let prefix = own_name("arg".into());
        let mut inputs = Vec::new();
        for (place, item) in node.items_of("args").iter().enumerate() {
            inputs.push(match self.argument(program, item, params)? {
                Argument::Named(name) => name,
                Argument::Buffer(spec) => item
                    .at(program.add_buffer(format!("{prefix}{place}"), spec))
                    .map(|()| format!("{prefix}{place}"))?,
                _ => return Err(item.error("an op takes only buffers; write a constant into its expression")),
            });
        }
        Ok(Step::op(op, inputs, out))
    }

    fn kernel_call(&self, program: &Program, node: &Node, file: &Node, params: &Params) -> Result<KernelCall> {
        let name = file.text(params)?;
        let mut code = match self.attachments.code.get(&name) {
            Some(bytes) => Code::object(&bytes[..]),
            None => file.at(Code::file(self.folder.join(name)))?,
        };
        for &name in self.defined {
            code = code.define(name, &params[name]);
        }
        for define in node.entries_of("defines")? {
            code = code.define(&define.key, define.text(params)?);
        }
        for name in self.overriding {
            code = code.override_define(name, &params[name]);
        }
        for folder in node.items_of("include") {
            code = code.include(self.folder.join(folder.text(params)?));
        }
        for flag in node.items_of("flags") {
            code = code.flag(flag.text(params)?);
        }
        if let Some(database) = node.get("compile_commands") {
            code = database.at(code.with_compile_commands(self.folder.join(database.text(params)?)))?;
        }

        let sizes = |key| node.items_of(key).iter().map(|size| size.whole(params)).collect::<Result<Vec<u64>>>();
        let mut call = match (node.get("grid"), node.get("global")) {
            (Some(_), Some(global)) => {
                return Err(global.error("give `grid` in blocks or `global` in work-items, and not both"));
            }
            (_, Some(_)) => KernelCall::new(code).global(&sizes("global")?),
            _ => KernelCall::new(code).grid(&sizes("grid")?),
        };
        if let Some(entry) = node.get("entry") {
            call = call.entry(entry.text(params)?);
        }
        if let Some(shared) = node.get("shared") {
            call = call.shared(shared.whole(params)?);
        }
        for symbol in node.entries_of("symbols")? {
            call = call.symbol(&symbol.key, self.argument(program, symbol, params)?);
        }
        let args = node.items_of("args").iter().map(|item| self.argument(program, item, params));
        Ok(call.block(&sizes("block")?).args(args.collect::<Result<Vec<_>>>()?))
    }
}
