//! A file or a URL that is read once.

use super::LoadError;
use super::http::{Chunks, get_file};
use crate::bridge;
use crate::store::Store;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, File};

/// The policy's limit on a config or a task.
pub const MAX_TEXT_BYTES: f64 = (4 << 20) as f64;

pub enum Input {
    Blob { name: String, blob: Blob },
    Url(String),
}

impl Input {
    pub fn text(name: String, text: &str) -> Result<Input, LoadError> {
        let blob = blob_of(text)?;
        Ok(Input::Blob { name, blob })
    }

    pub fn name(&self) -> String {
        match self {
            Input::Blob { name, .. } => name.clone(),
            Input::Url(url) => last_segment(url).to_owned(),
        }
    }

    /// When the file was last modified, in milliseconds since 1970. `None` if the input is not a
    /// file.
    pub fn saved_at(&self) -> Option<f64> {
        match self {
            Input::Blob { blob, .. } => blob.dyn_ref().map(File::last_modified),
            Input::Url(_) => None,
        }
    }

    /// The size in bytes, if it is known before reading.
    pub fn size(&self) -> Option<f64> {
        match self {
            Input::Blob { blob, .. } => Some(blob.size()),
            Input::Url(_) => None,
        }
    }

    pub async fn chunks(&self, store: Store) -> Result<Chunks, LoadError> {
        match self {
            Input::Blob { blob, .. } => Ok(Chunks::new(&blob.stream(), None)),
            Input::Url(url) => {
                let (response, connection) = get_file(store, url).await?;
                Chunks::of_response(&response, connection)
            }
        }
    }

    pub async fn blob(&self, store: Store) -> Result<Blob, LoadError> {
        match self {
            Input::Blob { blob, .. } => Ok(blob.clone()),
            Input::Url(url) => {
                let (response, _connection) = get_file(store, url).await?;
                let body = web_sys::Response::from(response).blob();
                let body = JsFuture::from(body.map_err(|_| LoadError::Unreadable)?).await;
                Ok(body.map_err(|_| LoadError::Interrupted)?.into())
            }
        }
    }
}

/// The end of the URL's path. The whole URL is not shown, because it may hold a token.
fn last_segment(url: &str) -> &str {
    let path = url.split(['?', '#']).next().unwrap_or_default();
    path.trim_end_matches('/')
        .rsplit(['/', '@'])
        .next()
        .unwrap_or_default()
}

/// Reads slightly more than the policy's limit, so that the policy reports a file that is too
/// large.
pub async fn read_text(blob: &Blob) -> Result<String, LoadError> {
    let start = blob.slice_with_f64_and_f64(0.0, MAX_TEXT_BYTES + 8.0);
    read_whole_text(&start.map_err(|_| LoadError::Unreadable)?).await
}

/// A copy in memory, which stays readable when the user's file changes or is deleted.
pub async fn copy(blob: &Blob) -> Result<Blob, LoadError> {
    blob_of(&read_whole_text(blob).await?)
}

fn blob_of(text: &str) -> Result<Blob, LoadError> {
    let blob = Blob::new_with_str_sequence(&js_sys::Array::of1(&text.into()));
    blob.map_err(|_| LoadError::Unreadable)
}

async fn read_whole_text(blob: &Blob) -> Result<String, LoadError> {
    let text = JsFuture::from(bridge::read_text(blob)).await;
    text.ok()
        .and_then(|text| text.as_string())
        .ok_or(LoadError::Unreadable)
}
