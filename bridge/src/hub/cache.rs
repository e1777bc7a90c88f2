//! Writes to the Hugging Face cache, which other processes read and write at the same time.

use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{ErrorKind, Result};
use std::path::{Path, PathBuf};

/// One model's part of the cache.
pub struct Cache {
    folder: PathBuf,
    locks: PathBuf,
}

fn make_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Differs between the threads and the machines that share a cache.
fn unique_name() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

/// A folder for what is not yet whole. It is removed when it is dropped.
pub struct Draft(PathBuf);

impl Draft {
    fn at(folder: PathBuf) -> Result<Self> {
        // A process that was killed may have left it.
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder)?;
        Ok(Self(folder))
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn file(&self) -> PathBuf {
        self.0.join("file")
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

impl Cache {
    pub fn of(model: &str) -> Self {
        let root = hf_hub::resolve_cache_dir();
        let name = format!("models--{}", model.replace('/', "--"));
        Self {
            folder: root.join(&name),
            locks: root.join(".locks").join(name),
        }
    }

    pub fn blob(&self, etag: &str) -> PathBuf {
        self.folder.join("blobs").join(etag)
    }

    /// Only for the holder of the blob's lock.
    pub fn draft(&self, etag: &str) -> Result<Draft> {
        fs::create_dir_all(self.folder.join("blobs"))?;
        Draft::at(self.folder.join(format!("{etag}.incomplete")))
    }

    /// The lock that `huggingface_hub` takes too. Nothing if another download holds it.
    pub fn try_lock(&self, etag: &str) -> Result<Option<File>> {
        fs::create_dir_all(&self.locks)?;
        let file = File::create(self.locks.join(format!("{etag}.lock")))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Makes a blob a file of a commit, and gives its path there.
    pub fn link(&self, commit: &str, file: &str, etag: &str) -> Result<PathBuf> {
        let path = self.folder.join("snapshots").join(commit).join(file);
        make_parent(&path)?;
        let up = "../".repeat(2 + file.matches('/').count());
        match std::os::unix::fs::symlink(format!("{up}blobs/{etag}"), &path) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
            _ => Ok(path),
        }
    }

    pub fn note_absence(&self, commit: &str, file: &str) -> Result<()> {
        let path = self.folder.join(".no_exist").join(commit).join(file);
        make_parent(&path)?;
        fs::write(path, "")
    }

    /// A reader finds the old commit or the new one, and never an empty file.
    pub fn note_commit(&self, revision: &str, commit: &str) -> Result<()> {
        let path = self.folder.join("refs").join(revision);
        if revision == commit || fs::read_to_string(&path).is_ok_and(|old| old == commit) {
            return Ok(());
        }
        make_parent(&path)?;
        let draft = Draft::at(self.folder.join(format!("{commit}.{}", unique_name())))?;
        fs::write(draft.file(), commit)?;
        fs::rename(draft.file(), path)
    }
}
