//! One file on the hub, over plain HTTP.

use super::with_cause;
use crate::ffi::{Failure, Status};
use reqwest::header::{ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, ETAG, LOCATION};
use reqwest::{Client, Method, Response, StatusCode, Url, redirect::Policy};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

const RETRY_MILLISECONDS: [u64; 3] = [100, 200, 400];
const MOST_REDIRECTS: usize = 10;

pub struct Stored {
    pub commit: String,
    pub etag: String,
    pub size: Option<u64>,
    pub is_in_xet: bool,
}

pub enum Listing {
    Present(Stored),
    Absent { commit: Option<String> },
}

pub struct Remote {
    repository: Url,
    file: String,
    token: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// From where `hf-hub` takes it, which does not hand it out.
fn token() -> Option<String> {
    if variable("HF_HUB_DISABLE_IMPLICIT_TOKEN").is_some() {
        return None;
    }
    let read = |path: PathBuf| {
        let text = std::fs::read_to_string(path).ok()?;
        Some(text.trim().to_owned()).filter(|token| !token.is_empty())
    };
    variable("HF_TOKEN")
        .or_else(|| read(variable("HF_TOKEN_PATH")?.into()))
        .or_else(|| read(hf_hub::hf_home().join("token")))
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// A header that becomes a file's name in the cache.
fn name_in(response: &Response, header_name: &str) -> Option<String> {
    let text = header(response, header_name)?;
    let name = text.trim_start_matches("W/").trim_matches('"');
    let is_safe = !name.is_empty() && !name.starts_with('.') && !name.contains('/');
    is_safe.then(|| name.to_owned())
}

fn stored_in(response: &Response) -> Option<Stored> {
    // A redirect's own length is not the file's.
    let own_size =
        || header(response, CONTENT_LENGTH.as_str()).filter(|_| response.status().is_success());
    let size = header(response, "x-linked-size").or_else(own_size);
    Some(Stored {
        commit: name_in(response, "x-repo-commit")?,
        etag: name_in(response, "x-linked-etag").or_else(|| name_in(response, ETAG.as_str()))?,
        size: size.and_then(|size| size.parse().ok()),
        is_in_xet: header(response, "x-xet-hash").is_some(),
    })
}

/// Its address may be signed, and so is left out.
fn failed(error: reqwest::Error) -> Failure {
    with_cause(Status::Failed, &error.without_url())
}

fn unexpected(status: StatusCode) -> String {
    format!("the hub answers with the status {status}")
}

impl Remote {
    pub fn new(endpoint: &str, model: &str, file: &str) -> Result<Self, Failure> {
        Ok(Self {
            repository: Url::parse(&format!("{endpoint}/{model}/resolve"))?,
            file: file.to_owned(),
            token: token(),
        })
    }

    fn url(&self, revision: &str) -> Url {
        let mut url = self.repository.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.push(revision).extend(self.file.split('/'));
        }
        url
    }

    /// `reqwest` does not send the token on to another host.
    async fn ask(&self, method: Method, url: Url, redirects: Policy) -> Result<Response, Failure> {
        let client = Client::builder()
            .user_agent("rollmark")
            .redirect(redirects)
            .build()?;
        let mut delays = RETRY_MILLISECONDS.into_iter();
        loop {
            let mut request = client.request(method.clone(), url.clone());
            if let Some(token) = &self.token {
                request = request.bearer_auth(token);
            }
            let reply = request.header(ACCEPT_ENCODING, "identity").send().await;
            let is_final = reply.as_ref().is_ok_and(|response| {
                !matches!(response.status().as_u16(), 408 | 429 | 500 | 502..=504)
            });
            match delays.next().filter(|_| !is_final) {
                Some(delay) => tokio::time::sleep(Duration::from_millis(delay)).await,
                None => return reply.map_err(failed),
            }
        }
    }

    /// Follows only relative redirects. One to the storage has the headers that are wanted.
    async fn head(&self, revision: &str) -> Result<Response, Failure> {
        let mut url = self.url(revision);
        for _ in 0..MOST_REDIRECTS {
            let response = self.ask(Method::HEAD, url.clone(), Policy::none()).await?;
            let target = header(&response, LOCATION.as_str()).filter(|&to| Url::parse(to).is_err());
            match target.and_then(|target| url.join(target).ok()) {
                Some(next)
                    if response.status().is_redirection() && next.origin() == url.origin() =>
                {
                    url = next
                }
                _ => return Ok(response),
            }
        }
        Err("the hub redirects too often".into())
    }

    /// The request is not conditional: a file that has not changed may still have a new commit.
    pub async fn look_up(&self, revision: &str) -> Result<Listing, Failure> {
        let response = self.head(revision).await?;
        let status = response.status();
        match status.as_u16() {
            200 | 301..=303 | 307 | 308 => {
                let stored = stored_in(&response).ok_or("the reply has no commit or no ETag")?;
                Ok(Listing::Present(stored))
            }
            404 => Ok(Listing::Absent {
                commit: name_in(&response, "x-repo-commit"),
            }),
            401 | 403 => Err(Failure(Status::Denied, unexpected(status))),
            _ => Err(unexpected(status).into()),
        }
    }

    pub async fn download(
        &self,
        stored: &Stored,
        to: &Path,
        done: &AtomicU64,
    ) -> Result<(), Failure> {
        let redirects = Policy::limited(MOST_REDIRECTS);
        let mut response = self
            .ask(Method::GET, self.url(&stored.commit), redirects)
            .await?;
        if response.status() != StatusCode::OK {
            return Err(unexpected(response.status()).into());
        }
        let kind = header(&response, CONTENT_TYPE.as_str()).unwrap_or_default();
        if stored.size.is_none() && kind.starts_with("text/html") {
            return Err("the hub answers with a web page".into());
        }
        let mut file = std::fs::File::create(to)?;
        while let Some(bytes) = response.chunk().await.map_err(failed)? {
            file.write_all(&bytes)?;
            done.fetch_add(bytes.len() as u64, Relaxed);
            if stored.size.is_some_and(|size| done.load(Relaxed) > size) {
                return Err("more bytes arrive than the hub lists".into());
            }
        }
        Ok(())
    }
}
