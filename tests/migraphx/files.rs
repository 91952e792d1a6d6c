//! Writes .mxr files.

use serde_json::{Value, json};

/// JSON has no bytes, so this text holds the place of a literal's.
const LITERAL: &str = "the eight floats of the literal.";

pub fn shape(dtype: &str, lens: &[u64], strides: &[u64]) -> Value {
    json!({"type": format!("{dtype}_type"), "lens": lens, "strides": strides, "sub_shapes": [], "dynamic_dimensions": []})
}

pub fn floats(count: u64) -> Value {
    shape("float", &[count], &[1])
}

pub struct Module(Vec<Value>);

impl Module {
    pub fn new() -> Self {
        let mut module = Module(Vec::new());
        module.add("check_context::migraphx::gpu::context", shape("float", &[], &[]), json!([]), &[]);
        module
    }

    /// Gives its id.
    pub fn add(&mut self, op: &str, shape: Value, operator: Value, inputs: &[&str]) -> String {
        let id = format!("@{}", self.0.len());
        self.0.push(json!({"output": id, "name": op, "shape": shape, "operator": operator, "inputs": inputs}));
        id
    }

    pub fn parameter(&mut self, name: &str, shape: Value) -> String {
        self.add("@param", shape, json!({"parameter": name}), &[])
    }

    /// The floats 0 to 7.
    pub fn literal(&mut self) -> String {
        self.add("hip::hip_copy_literal", floats(8), json!({"literal": {"data": [LITERAL]}}), &[])
    }

    pub fn copy(&mut self, from: &str, to: &str) -> String {
        self.add("hip::copy", floats(0), json!([]), &[from, to])
    }

    pub fn slice(&mut self, of: &str, start: u64, count: u64) -> String {
        self.add("slice", floats(count), json!({"axes": [0], "starts": [start]}), &[of])
    }

    pub fn returning(mut self, outputs: &[&str], version: u64) -> Vec<u8> {
        self.add("@return", floats(0), json!([]), outputs);
        let file = json!({"version": version, "targets": [{"name": "gpu"}], "modules": {"main": {"nodes": self.0}}});
        let mut bytes = rmp_serde::to_vec(&file).unwrap();
        if let Some(start) = bytes.windows(LITERAL.len()).position(|window| window == LITERAL.as_bytes()) {
            const BIN_8: u8 = 0xc4;
            bytes[start - 2] = BIN_8;
            bytes.splice(start..start + LITERAL.len(), (0..8).flat_map(|value| (value as f32).to_le_bytes()));
        }
        bytes
    }
}
