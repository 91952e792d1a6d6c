//! Arrays from files, of the types and in the formats that people save.

use crate::common::{Folder, complaint, json};
use hiptime::{Argument, BufferSpec};
use std::io::Write;

fn npy(descr: &str, order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({shape},), }}\n");
    [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes(), data].concat()
}

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// The shape that a form gives, and its values.
fn seen(folder: &Folder, form: &str) -> (String, Vec<f32>) {
    let report = json(&mut folder.run(&format!("op copy {form} -n 1 --device cpu --dump d")));
    (report["results"][0]["name"].as_str().unwrap()["copy ".len()..].into(), folder.values("d/out.npy"))
}

#[test]
fn a_type_after_the_name_takes_bits_that_numpy_cannot_name_and_converts_the_rest() {
    let folder = Folder::with(&[]);
    for (descr, data, dtype) in [
        ("<V2", vec![0xc0, 0x3f], "bf16"),
        ("<u2", vec![0xc0, 0x3f], "bf16"),
        ("<f4", floats(&[1.501]), "bf16"),
        ("|V1", vec![0x3c], "f8e4m3"),
        ("<f1", vec![0x3e], "f8e5m2"),
        ("<f8", 1.5f64.to_le_bytes().into(), "f32"),
    ] {
        folder.write("x.npy", npy(descr, "False", "1", &data));
        assert_eq!(seen(&folder, &format!("x.npy:{dtype}")), (format!("{dtype}:1"), vec![1.5]), "{descr}");
    }
    assert!(complaint(&mut folder.run("op copy x.npy:i32 --device cpu"), 2).contains("whole numbers"));
    folder.write("x.npy", npy("<V2", "False", "1", &[0, 0]));
    assert!(complaint(&mut folder.run("op copy x.npy"), 2).contains("x.npy:bf16"));
}

#[test]
fn a_complex_number_is_a_pair() {
    let folder = Folder::with(&[]);
    folder.write("x.npy", npy("<c8", "True", "2, 2", &floats(&[0.0, 1.0, 4.0, 5.0, 2.0, 3.0, 6.0, 7.0])));
    assert_eq!(seen(&folder, "x.npy"), ("f32:2x2x2".into(), (0..8).map(|value| value as f32).collect()));
    assert_eq!("complex128:3".parse::<BufferSpec>().unwrap(), "f64:3x2".parse().unwrap());
    for (text, parts) in [("(1.5-2e-1j)", [1.5, -0.2]), ("-3j", [0.0, -3.0]), ("4", [4.0, 0.0])] {
        assert_eq!(format!("c64={text}").parse::<Argument>().unwrap().to_bytes(), Some(floats(&parts)));
    }
}

#[test]
fn an_archives_arrays_are_taken_by_name() {
    let folder = Folder::with(&[]);
    let mut npz = zip::ZipWriter::new(std::fs::File::create(folder.path("w.NPZ")).unwrap());
    for (name, value) in [("out.npy", 1.0), ("Layer.0/w:0.npy", 2.0)] {
        npz.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        npz.write_all(&npy("<f4", "False", "1", &floats(&[value]))).unwrap();
    }
    npz.finish().unwrap();
    let header = r#"{"__metadata__": {"format": "pt"}, "out": {"dtype": "F32", "shape": [], "data_offsets": [0, 4]},
        "Layer.0/w:0": {"dtype": "BF16", "shape": [1], "data_offsets": [4, 6]}}"#;
    let safetensors = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &floats(&[1.0]), &[0, 0x40]].concat();
    folder.write("w.safetensors", &safetensors);
    for file in ["w.NPZ", "w.safetensors"] {
        assert_eq!(seen(&folder, &format!("{file}:out")).1, [1.0]);
        assert_eq!(seen(&folder, &format!("{file}:Layer.0/w:0:f32:reset")), ("f32:1".into(), vec![2.0]));
        assert!(complaint(&mut folder.run(&format!("op copy {file}")), 2).contains("name one"));
        assert!(complaint(&mut folder.run(&format!("op copy {file}:outs")), 2).contains("did you mean `out`"));
    }
    folder.write("w.safetensors", &safetensors[..safetensors.len() - 1]);
    assert!(complaint(&mut folder.run("op copy w.safetensors:Layer.0/w:0"), 2).contains("cut short"));
}
