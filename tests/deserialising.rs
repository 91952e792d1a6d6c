//! What is deserialised passes the same checks as what is built.

use hiptime::{BufferSpec, Program, Scalar, Shape};
use serde_json::{Value, from_value, json, to_value};

fn edited(value: &impl serde::Serialize, place: &str, new: Value) -> Value {
    let mut value = to_value(value).unwrap();
    *value.pointer_mut(place).unwrap() = new;
    value
}

#[test]
fn programs_come_back_as_they_were() {
    for name in ["mlp", "mlp-fused", "gemm"] {
        let program = Program::load(format!("{}/examples/{name}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert_eq!(from_value::<Program>(to_value(&program).unwrap()).unwrap(), program);
    }
}

#[test]
fn safe_code_cannot_make_an_address() {
    // SAFETY: it is never used.
    let adopted = unsafe { BufferSpec::adopt("f32:4".parse().unwrap(), 4096) };
    assert!(from_value::<BufferSpec>(to_value(adopted).unwrap()).is_err());
}

#[test]
fn shapes_contents_and_scalars_are_checked() {
    let shape: Shape = "f32:4x4".parse().unwrap();
    for (place, value) in [("/dims/0", json!(0)), ("/strides", json!([1])), ("/strides/0", json!(1u64 << 62))] {
        assert!(from_value::<Shape>(edited(&shape, place, value)).is_err(), "{place}");
    }
    let bytes = BufferSpec::from_bytes(shape, vec![0; 64]).unwrap();
    assert!(from_value::<BufferSpec>(edited(&bytes, "/shape/dims/0", json!(5))).is_err());
    let normal: BufferSpec = "f32:4:normal".parse().unwrap();
    assert!(
        from_value::<BufferSpec>(edited(&normal, "/shape", to_value("i32:4".parse::<Shape>().unwrap()).unwrap()))
            .is_err()
    );
    assert!(from_value::<Scalar>(edited(&Scalar::from(1u8), "/bits", json!(256))).is_err());
}

#[test]
fn a_programs_steps_must_fit_its_buffers() {
    let program = Program::op(&"a + 1".parse().unwrap(), ["f32:64".parse::<Shape>().unwrap()]).unwrap();
    for (place, value, cause) in [
        ("/buffers/out/shape/dims/0", json!(1), "the result is f32:64"),
        ("/steps/a + 1/action/Op/inputs/0", json!("absent"), "unknown buffer"),
        ("/steps/a + 1/action/Op/op/kind/Fused", json!("a +"), "ends where"),
        ("/steps/a + 1/after", json!(["later"]), "not an earlier step"),
    ] {
        let error = from_value::<Program>(edited(&program, place, value)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
