//! Data is its owner's alone, and no one else's code is run.

use crate::common::{Folder, complaint, json};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

fn mode(path: PathBuf) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_dump_can_be_read_only_by_its_owner() {
    let folder = Folder::with(&[("p.toml", "[[step]]\nop = 'copy'\nargs = ['f32:4']\nout = 'y'")]);
    json(&mut folder.run("run p.toml -n 1 --device cpu --dump one"));
    json(&mut folder.run("compare p.toml p.toml --max-time 0.02 --device cpu --dump two"));
    let modes = ["one", "one/y.npy", "two", "two/new", "two/old/y.npy"].map(|name| mode(folder.path(name)));
    assert_eq!(modes, [0o700, 0o600, 0o700, 0o700, 0o600]);
}

#[test]
fn a_cache_entry_is_used_only_under_its_own_key_and_only_if_no_one_else_could_write_it() {
    let folder = Folder::with(&[]);
    let run = |number: u32| {
        folder.write("k.hip", format!("__global__ void k() {{ printf(\"kernel {number} ran\\n\"); }}"));
        let mut command = folder.run("kernel k.hip --entry k --grid 1 --block 1 -n 1 --device cpu");
        complaint(command.env("HIPTIME_CACHE_DIR", folder.path("cache")), 0)
    };
    let entries =
        || folder.path("cache").read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    run(1);
    let first = entries().next().unwrap();
    run(2);
    std::fs::copy(entries().find(|entry| *entry != first).unwrap(), &first).unwrap();
    assert!(run(1).contains("kernel 1 ran"));

    std::fs::set_permissions(&first, Permissions::from_mode(0o666)).unwrap();
    run(1);
    assert_eq!(mode(first), 0o600, "a miss writes the entry again");
}
