//! The `[[step]]` tables.

use super::node::Node;
use crate::code::Code;
use crate::error::Result;
use crate::results::Params;
use crate::text::is_identifier;
use crate::workload::{Argument, KernelCall, Op, Program, Step};
use std::path::Path;

const COMMON_KEYS: [&str; 4] = ["name", "args", "stream", "after"];
const OP_KEYS: [&str; 3] = ["op", "axis", "out"];
const KERNEL_KEYS: [&str; 10] =
    ["kernel", "entry", "grid", "global", "block", "shared", "defines", "symbols", "include", "flags"];

pub(super) struct StepReader<'a> {
    /// What paths are relative to.
    pub folder: &'a Path,
    /// The tuned params that become defines.
    pub defined: &'a [&'a String],
    /// The params that take the place of a source's own `#define`.
    pub overriding: &'a [String],
}

impl StepReader<'_> {
    pub(super) fn add_step(&self, program: &mut Program, node: &Node, params: &Params) -> Result<()> {
        node.check_keys(&[&COMMON_KEYS[..], &OP_KEYS, &KERNEL_KEYS].concat(), "a step")?;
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
        node.at(program.add_step(step))
    }

    /// A buffer's name, or any of the command line's forms.
    fn argument(&self, program: &Program, node: &Node, params: &Params) -> Result<Argument> {
        let text = node.text(params)?;
        if program.buffers.contains_key(&text) || (is_identifier(&text) && !text.eq_ignore_ascii_case("null")) {
            node.at(program.shape_of(&text))?;
            return Ok(Argument::Named(text));
        }
        node.at(Argument::parse_in(&text, self.folder))
    }

    fn op_step(&self, program: &mut Program, node: &Node, name: &Node, params: &Params) -> Result<Step> {
        let mut op: Op = name.at(name.text(params)?.parse())?;
        if let Some(axis) = node.get("axis") {
            op = op.axis(axis.whole(params)?);
        }
        let own_name = |rest: String| format!("step{}.{rest}", program.steps.len() + 1);
        let out = node.get("out").map_or(Ok(own_name("out".into())), |out| out.text(params))?;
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
        let mut code = file.at(Code::file(self.folder.join(file.text(params)?)))?;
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
