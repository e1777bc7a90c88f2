//! Downloads from the hub. The `hf-hub` crate reads the cache and speaks to Xet storage. It does
//! not write to the shared cache, because it checks neither a download's status nor its size.

mod cache;
mod remote;

use crate::ffi::{Buffer, Failure, Status, Text, answer};
use cache::{Cache, Draft};
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFError};
use remote::{Listing, Remote, Stored};
use std::error::Error;
use std::ffi::c_void;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
const FIRST_REPLY_LIMIT: Duration = Duration::from_secs(30);
const STALL_LIMIT: Duration = Duration::from_secs(300);

type Poll = extern "C" fn(*mut c_void, u64, u64) -> bool;

#[repr(i32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code, reason = "only C++ makes one")]
enum Route {
    CacheOnly = 0,
    WithoutXet = 1,
    Any = 2,
}

#[derive(Default)]
struct Transfer {
    done: AtomicU64,
    total: AtomicU64,
    /// Another process downloads the file, under time limits of its own.
    is_waiting: AtomicBool,
}

impl ProgressHandler for Transfer {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else {
            return;
        };
        match event {
            DownloadEvent::Start { total_bytes, .. } => self.total.store(*total_bytes, Relaxed),
            DownloadEvent::AggregateProgress {
                bytes_completed, ..
            } => {
                self.done.fetch_max(*bytes_completed, Relaxed);
            }
            DownloadEvent::Progress { files } => {
                let done = files.iter().map(|file| file.bytes_completed).sum();
                self.done.fetch_max(done, Relaxed);
            }
            DownloadEvent::Complete => {}
        }
    }
}

fn classify(error: HFError) -> Failure {
    let status = match error {
        HFError::EntryNotFound { .. } | HFError::RepoNotFound { .. } => Status::NotFound,
        HFError::LocalEntryNotFound { .. } => Status::NotCached,
        HFError::AuthRequired { .. } | HFError::Forbidden { .. } => Status::Denied,
        _ => Status::Failed,
    };
    with_cause(status, &error)
}

fn with_cause(status: Status, error: &dyn Error) -> Failure {
    let root_cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
    match root_cause {
        Some(cause) => Failure(status, format!("{error}: {cause}")),
        None => Failure(status, error.to_string()),
    }
}

async fn watch(
    download: impl Future<Output = Result<PathBuf, Failure>>,
    transfer: &Transfer,
    keep_going: impl Fn(u64, u64) -> bool,
) -> Result<PathBuf, Failure> {
    let mut download = std::pin::pin!(download);
    let mut seen = (0, 0);
    let mut deadline = Instant::now() + FIRST_REPLY_LIMIT;
    loop {
        if let Ok(result) = tokio::time::timeout(POLL_INTERVAL, &mut download).await {
            return result;
        }
        let now = (transfer.done.load(Relaxed), transfer.total.load(Relaxed));
        if !keep_going(now.0, now.1) {
            return Err(Failure(Status::Cancelled, "cancelled".into()));
        }
        if now != seen || transfer.is_waiting.load(Relaxed) {
            seen = now;
            deadline = Instant::now() + STALL_LIMIT;
        } else if Instant::now() > deadline {
            return Err("the hub does not answer".into());
        }
    }
}

fn has_size(path: &Path, size: Option<u64>) -> bool {
    let found = path.metadata();
    found.is_ok_and(|found| size.is_none_or(|size| size == found.len()))
}

struct Fetch<'a> {
    model: &'a str,
    revision: &'a str,
    file: &'a str,
    route: Route,
    transfer: Arc<Transfer>,
}

impl Fetch<'_> {
    async fn run(&self) -> Result<PathBuf, Failure> {
        let client = HFClient::builder().build()?;
        if self.route == Route::CacheOnly {
            return self.by_crate(&client, self.revision).await;
        }
        let remote = Remote::new(client.endpoint(), self.model, self.file)?;
        let cache = Cache::of(self.model);
        match remote.look_up(self.revision).await? {
            Listing::Present(stored) => {
                self.provide_blob(&remote, &cache, &stored).await?;
                let path = cache.link(&stored.commit, self.file, &stored.etag)?;
                cache.note_commit(self.revision, &stored.commit)?;
                Ok(path)
            }
            Listing::Absent { commit } => {
                if let Some(commit) = commit {
                    // It only saves a request, and the cache may be read-only.
                    let _ = cache.note_absence(&commit, self.file);
                }
                Err(Failure(Status::NotFound, "no such file".into()))
            }
        }
    }

    async fn provide_blob(
        &self,
        remote: &Remote,
        cache: &Cache,
        stored: &Stored,
    ) -> Result<(), Failure> {
        let blob = cache.blob(&stored.etag);
        self.transfer.total.store(stored.size.unwrap_or(0), Relaxed);
        while !has_size(&blob, stored.size) {
            let lock = cache.try_lock(&stored.etag)?;
            self.transfer.is_waiting.store(lock.is_none(), Relaxed);
            if lock.is_none() {
                tokio::time::sleep(POLL_INTERVAL).await;
            } else if !has_size(&blob, stored.size) {
                let draft = cache.draft(&stored.etag)?;
                std::fs::rename(self.download(remote, stored, &draft).await?, &blob)?;
            }
        }
        Ok(())
    }

    async fn download(
        &self,
        remote: &Remote,
        stored: &Stored,
        draft: &Draft,
    ) -> Result<PathBuf, Failure> {
        let path = if stored.is_in_xet && self.route == Route::Any {
            let client = HFClient::builder()
                .retry_max_attempts(3)
                .cache_dir(draft.folder())
                .build()?;
            // The hub has listed the file, so no failure here means that the model lacks it.
            let link = self.by_crate(&client, &stored.commit).await;
            link.map_err(|failure| failure.1)?.canonicalize()?
        } else {
            let done = &self.transfer.done;
            remote.download(stored, &draft.file(), done).await?;
            draft.file()
        };
        let file = std::fs::File::open(&path)?;
        let arrived = file.metadata()?.len();
        if let Some(size) = stored.size.filter(|&size| size != arrived) {
            return Err(format!("{arrived} bytes arrived, and the hub lists {size}").into());
        }
        file.sync_all()?;
        Ok(path)
    }

    async fn by_crate(&self, client: &HFClient, revision: &str) -> Result<PathBuf, Failure> {
        let (owner, name) = hf_hub::split_id(self.model);
        let repository = client.model(owner, name);
        let download = repository
            .download_file()
            .filename(self.file)
            .revision(revision)
            .local_files_only(self.route == Route::CacheOnly)
            .progress(self.transfer.clone());
        download.send().await.map_err(classify)
    }
}

#[unsafe(no_mangle)]
extern "C" fn rm_hub_fetch(
    model: Text,
    revision: Text,
    file: Text,
    route: Route,
    poll: Poll,
    context: *mut c_void,
    out: &mut Buffer,
) -> Status {
    answer(out, || {
        let fetch = Fetch {
            model: model.as_str()?,
            revision: revision.as_str()?,
            file: file.as_str()?,
            route,
            transfer: Arc::default(),
        };
        // A runtime for each call leaves no thread behind for a later fork to lose.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let keep_going = |done, total| poll(context, done, total);
        let path = runtime.block_on(watch(fetch.run(), &fetch.transfer, keep_going));
        runtime.shutdown_background();
        Ok(path?.into_os_string().into_vec())
    })
}
