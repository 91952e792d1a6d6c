//! A store never gives out a candidate that it has seen fail, or one for another problem.

use crate::common::{Folder, complaint, json, json_with_code};
use serde_json::{Value, json};

/// A larger `tile` is quicker, and leaves out the tail.
const KERNEL: &str = "__global__ void k(float *y, const float *x, int n, int tile) {
    for (int i = 0; i < n / tile * tile; i++) y[i] = 2 * x[i];
    const auto start = wall_clock64();
    while (wall_clock64() - start < 64000 / tile) {}
}";
const REFERENCE: &str =
    "params = { n = 1 }\nbuffers = { x = 'f32:{n}' }\nstep = [{ op = 'add', args = ['x', 'x'], out = 'y' }]";
const FILE: &str = "params = { n = 64, causal = 0 }\nbuffers = { x = 'f32:{n}', y = 'f32:{n}:zeros' }
step = [{ kernel = 'k.hip', grid = 1, block = 1, args = ['y', 'x', 'i32={n}', 'i32={tile}'] }]
[tune]\nreference = 'plain.toml'\nno_define = ['tile', 'stages']\nspace = { tile = [4, 32], stages = [2] }";
const TUNE: &str = "tune t.toml --device cpu --max-time 0.05";
const LOOKUP: &str = "lookup s.db t.toml --device cpu";

fn project() -> Folder {
    Folder::with(&[("k.hip", KERNEL), ("plain.toml", REFERENCE), ("t.toml", FILE)])
}

fn winner(folder: &Folder, flags: &str) -> Value {
    json(&mut folder.run(&format!("{LOOKUP} {flags}")))["params"].clone()
}

#[test]
fn the_nearest_winner_is_near_and_has_not_failed_there() {
    let folder = project();
    json(&mut folder.run(&format!("{TUNE} --store s.db")));
    assert_eq!(winner(&folder, "-D n=65"), json!({"tile": 32, "stages": 2}));
    let ran = json_with_code(&mut folder.run("run t.toml -D n=65 --store s.db --device cpu -n 1"), 1);
    assert_eq!(ran["results"][0]["status"], "wrong");
    json_with_code(&mut folder.run(&format!("{TUNE} -D n=66 --store s.db")), 1);
    json_with_code(&mut folder.run("run t.toml --sweep n=67,96 --store s.db --device cpu -n 1"), 1);
    assert_eq!(winner(&folder, "-D n=96")["tile"], 32);
    for flags in ["-D n=65", "-D n=66", "-D n=67", "-D n=2048", "-D causal=1"] {
        assert!(complaint(&mut folder.run(&format!("{LOOKUP} {flags}")), 1).contains("no winner"), "{flags}");
    }
}

#[test]
fn no_merge_brings_back_a_winner_that_was_found_wrong() {
    let folder = project();
    json(&mut folder.run(&format!("{TUNE} -D n=80 -D tile=32 --store lax.db --reference k.hip")));
    std::fs::copy(folder.path("lax.db"), folder.path("s.db")).unwrap();
    assert_eq!(winner(&folder, "-D n=80")["tile"], 32);
    json(&mut folder.run(&format!("{TUNE} -D n=80 --store s.db")));
    folder.run("merge s.db lax.db").assert().success();
    assert_eq!(winner(&folder, "-D n=80")["tile"], 4);
    folder.run("merge lax.db s.db").assert().success();
    assert_eq!(json(&mut folder.run("lookup lax.db t.toml --device cpu -D n=80"))["params"]["tile"], 4);
}

#[test]
fn a_data_file_of_another_shape_is_another_problem() {
    let folder = project();
    folder.write("t.toml", FILE.replace("x = 'f32:{n}'", "x = 'x.bin:f32'").replace("reference = 'plain.toml'", ""));
    folder.write("x.bin", 1f32.to_le_bytes().repeat(64));
    json(&mut folder.run(&format!("{TUNE} --store s.db")));
    assert_eq!(json(&mut folder.run(LOOKUP))["exact"], true);
    folder.write("x.bin", 1f32.to_le_bytes().repeat(4096));
    complaint(&mut folder.run(LOOKUP), 1);
}

#[test]
fn a_store_of_format_1_keeps_its_winners_when_it_is_written_to() {
    let folder = project();
    folder.write("s.db", include_bytes!("../stored/store-1.db"));
    let entries = || json(&mut folder.run("lookup s.db --all"))["entries"].as_array().unwrap().clone();
    let version = || {
        let connection = rusqlite::Connection::open(folder.path("s.db")).unwrap();
        connection.query_row("PRAGMA user_version", [], |row| row.get::<_, i32>(0)).unwrap()
    };
    let before = entries();
    assert!(version() == 1 && !before.is_empty());
    json(&mut folder.run(&format!("{TUNE} --store s.db")));
    let after = entries();
    assert_eq!((version(), after.len()), (2, before.len() + 1));
    assert!(before.iter().all(|entry| after.contains(entry)));
}

#[test]
fn a_gpu_with_another_memory_size_is_another_model() {
    let folder = project();
    json(&mut folder.run(&format!("{TUNE} --store s.db")));
    let connection = rusqlite::Connection::open(folder.path("s.db")).unwrap();
    let as_gpu = "UPDATE winners SET backend = 'cuda', arch = 'sm_90', compute_units = 132, winner = json_set(winner,
        '$.device.backend', 'cuda', '$.device.arch', 'sm_90', '$.device.compute_units', 132, '$.device.memory_bytes', 80 << 30)";
    connection.execute(as_gpu, []).unwrap();
    let store = hiptime::Store::open(folder.path("s.db")).unwrap();
    let space = hiptime::ProgramFile::open(folder.path("t.toml")).unwrap().search_space().unwrap();
    let mut device = store.entries().unwrap()[0].device.clone();
    for (gibibytes, winners) in [(79, 1), (141, 0)] {
        device.memory_bytes = gibibytes << 30;
        assert_eq!(store.winners(&space, &device).unwrap().entries().len(), winners);
    }
}
