//! Saving files so that nothing is lost: no output replaces an input or another output, and none is left half written.

use crate::error::{Error, Result, input, require};
use rustix::fs::{Access, access};
use std::collections::HashMap;
use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use tempfile::NamedTempFile;

/// The same for every path to one file, whether or not that exists yet.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Existing(u64, u64),
    Planned(PathBuf),
}

/// With links followed, one to a file that is yet to be made too.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let followed =
        std::iter::successors(Some(path.to_owned()), |link| Some(folder_of(link).join(link.read_link().ok()?)));
    let path = followed.take(MOST_LINKS).last().unwrap_or_default();
    path.canonicalize().unwrap_or_else(|_| match path.components().next_back() {
        Some(Component::Normal(name)) => real_path(folder_of(&path)).join(name),
        Some(Component::ParentDir) => folder_of(&real_path(folder_of(&path))).into(),
        _ => path.clone(),
    })
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// `None` for a terminal, a pipe and the like, which any number may write to.
fn identity(path: &Path) -> Option<Identity> {
    match path.metadata().or_else(|_| real_path(path).metadata()) {
        Ok(metadata) => metadata.is_file().then(|| Identity::Existing(metadata.dev(), metadata.ino())),
        Err(_) => Some(Identity::Planned(real_path(path))),
    }
}

/// Whether it is written where it stands. Standard error is, even when it goes to a file.
fn is_stream(path: &Path) -> bool {
    identity(path).is_none() || ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|stream| path.starts_with(stream))
}

/// A file that a run is going to write, and the option that asks for it.
pub(crate) type Output = (&'static str, PathBuf);

/// Refuses outputs that would replace each other or one of `inputs`, which are asked for only if that could happen.
pub(crate) fn check_distinct(outputs: &[Output], inputs: impl FnOnce() -> Vec<PathBuf>) -> Result<()> {
    let mut planned = HashMap::new();
    for (option, path) in outputs {
        if let Some((other, _)) = identity(path).and_then(|identity| planned.insert(identity, (option, path))) {
            return Err(input!("{option} and {other} would both write {}; give one another name", path.display()));
        }
    }
    for (option, path) in outputs {
        let taken = real_path(folder_of(path))
            .ancestors()
            .find_map(|folder| planned.get(&Identity::Planned(folder.into())).copied());
        if let Some((other, folder)) = taken {
            return Err(input!(
                "{option} needs {} as a folder, and {other} as a file; give one another name",
                folder.display()
            ));
        }
    }
    if planned.keys().any(|identity| matches!(identity, Identity::Existing(..))) {
        let clash = inputs().into_iter().find_map(|input| planned.get(&identity(&input)?).copied());
        if let Some((option, path)) = clash {
            return Err(input!(
                "{option} would replace {}, which this run reads; give it another name",
                path.display()
            ));
        }
    }
    Ok(())
}

/// Refuses a file that could not be written, before anything is measured for it.
pub(crate) fn check_writable(path: &Path) -> Result<()> {
    let folder = folder_of(path);
    require!(folder.is_dir(), "cannot write {}: the folder {} does not exist", path.display(), folder.display());
    require!(
        !path.is_dir() && !path.as_os_str().as_encoded_bytes().ends_with(b"/"),
        "cannot write {}: it is a folder",
        path.display()
    );
    let probe = || {
        if path.exists() {
            access(path, Access::WRITE_OK)?;
        }
        // One byte shows a disk that is full already.
        if is_stream(path) { Ok(()) } else { draft_for(&real_path(path))?.write_all(b"\n") }
    };
    probe().map_err(|error| Error::writing(path, error))
}

/// The `application_id` of a store of any version: "hipt".
pub(crate) const STORE_ID: i32 = 0x6869_7074;

/// Refuses to replace a journal or a store, which hold the work of many runs. They are known by their first bytes, so
/// a damaged one and a later version's are safe too.
pub(crate) fn check_replaceable(writer: &str, path: &Path) -> Result<()> {
    let mut start = Vec::new();
    if !is_stream(path) {
        drop(File::open(path).and_then(|file| file.take(100).read_to_end(&mut start)));
    }
    let kind = if crate::text::text_of(&start).starts_with(r#"{"hiptime_journal""#) {
        "journal"
    } else if start.starts_with(b"SQLite format 3\0") && start.get(68..72) == Some(&STORE_ID.to_be_bytes()) {
        "store"
    } else {
        return Ok(());
    };
    Err(input!("{writer} would replace the {kind} {}; give it another name", path.display()))
}

fn draft_for(path: &Path) -> io::Result<NamedTempFile> {
    let draft = tempfile::Builder::new()
        .prefix(".hiptime")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder_of(path))?;
    if let Ok(replaced) = path.metadata() {
        draft.as_file().set_permissions(replaced.permissions())?;
    }
    Ok(draft)
}

/// Writes the whole file, or leaves what was there.
pub(crate) fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let fill = |file: &File| {
        let mut writer = BufWriter::new(file);
        write(&mut writer).and_then(|()| writer.flush())
    };
    let saved = match (is_stream(path), real_path(path)) {
        (true, _) => File::options().append(true).open(path).and_then(|file| fill(&file)),
        (_, real) => draft_for(&real).and_then(|draft| {
            fill(draft.as_file())?;
            draft.persist(real).map(drop).map_err(io::Error::from)
        }),
    };
    saved.map_err(|error| Error::writing(path, error))
}

#[test]
fn a_write_that_fails_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a");
    let link = folder.path().join("link");
    std::os::unix::fs::symlink("a", &link).unwrap();
    save(&link, |file| file.write_all(b"old")).unwrap();
    assert!(save(&link, |file| file.write_all(&[0; 100_000]).and(Err(io::ErrorKind::StorageFull.into()))).is_err());
    assert_eq!((std::fs::read(path).unwrap(), folder.path().read_dir().unwrap().count()), (b"old".into(), 2));
}
