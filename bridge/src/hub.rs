//! The `hf-hub` crate, with the time-out and the cancellation that it lacks.

use crate::ffi::{Buffer, Failure, Status, Text, answer};
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFError, HFResult};
use std::error::Error;
use std::ffi::c_void;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
const FIRST_REPLY_LIMIT: Duration = Duration::from_secs(30);
const STALL_LIMIT: Duration = Duration::from_secs(300);

type Poll = extern "C" fn(*mut c_void, u64, u64) -> bool;

#[derive(Default)]
struct Transfer {
    done: AtomicU64,
    total: AtomicU64,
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
    let root_cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
    match root_cause {
        Some(cause) => Failure(status, format!("{error}: {cause}")),
        None => Failure(status, error.to_string()),
    }
}

async fn watch(
    download: impl Future<Output = HFResult<PathBuf>>,
    transfer: &Transfer,
    keep_going: impl Fn(u64, u64) -> bool,
) -> Result<PathBuf, Failure> {
    let mut download = std::pin::pin!(download);
    let mut seen = (0, 0);
    let mut deadline = Instant::now() + FIRST_REPLY_LIMIT;
    loop {
        if let Ok(result) = tokio::time::timeout(POLL_INTERVAL, &mut download).await {
            return result.map_err(classify);
        }
        let now = (transfer.done.load(Relaxed), transfer.total.load(Relaxed));
        if !keep_going(now.0, now.1) {
            return Err(Failure(Status::Cancelled, "cancelled".into()));
        }
        if now != seen {
            seen = now;
            deadline = Instant::now() + STALL_LIMIT;
        } else if Instant::now() > deadline {
            return Err("the hub does not answer".into());
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn rm_hub_fetch(
    model: Text,
    revision: Text,
    file: Text,
    cache_only: bool,
    poll: Poll,
    context: *mut c_void,
    out: &mut Buffer,
) -> Status {
    answer(out, || {
        let (owner, name) = hf_hub::split_id(model.as_str()?);
        let client = HFClient::builder().retry_max_attempts(3).build()?;
        let repository = client.model(owner, name);
        let transfer = Arc::new(Transfer::default());
        let download = repository
            .download_file()
            .filename(file.as_str()?)
            .revision(revision.as_str()?)
            .local_files_only(cache_only)
            .progress(transfer.clone())
            .send();
        // A runtime for each call leaves no thread behind for a later fork to lose.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let keep_going = |done, total| poll(context, done, total);
        let path = runtime.block_on(watch(download, &transfer, keep_going));
        runtime.shutdown_background();
        Ok(path?.into_os_string().into_vec())
    })
}
