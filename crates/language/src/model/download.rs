//! Fetches a published model from Hugging Face or a mirror of it.

use std::env;
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::blocking::Client;
use ring::digest::{Context, SHA256};

use super::{Cause, FILES, Published};

/// Well above any published file, so that a broken mirror cannot fill the disk.
const FILE_BYTES: u64 = 1 << 30;

pub(super) struct Hub {
    endpoint: String,
    /// For each read, not for the whole file.
    timeout: Duration,
}

impl Hub {
    pub fn from_environment() -> Result<Self, Cause> {
        let offline = env::var("HF_HUB_OFFLINE").unwrap_or_default().to_lowercase();
        if ["1", "on", "true", "yes"].contains(&offline.as_str()) {
            return Err("HF_HUB_OFFLINE is set".into());
        }
        let seconds = env::var("HF_HUB_DOWNLOAD_TIMEOUT").map_or(Ok(30), |seconds| seconds.parse::<u32>());
        let seconds = seconds.map_err(|_| "HF_HUB_DOWNLOAD_TIMEOUT must be a whole number of seconds")?;
        let endpoint = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
        Ok(Self { endpoint, timeout: Duration::from_secs(seconds.into()) })
    }

    /// Processes that start together take turns, and a file gets its name only once it is whole and checked.
    pub fn download(&self, model: &Published, folder: &Path) -> Result<(), Cause> {
        fs_err::create_dir_all(folder)?;
        let lock = fs_err::File::create(folder.join(".lock"))?;
        lock.file().lock()?;

        #[expect(deprecated, reason = "ring lacks post-quantum key exchange; it is the one provider in the build")]
        let _already_installed = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder().timeout(self.timeout).build()?;
        for (file, sha256) in FILES.into_iter().zip(model.sha256) {
            if folder.join(file).is_file() {
                continue;
            }
            tracing::info!("downloading {file} of {}", model.name);
            let url =
                format!("{}/{}/resolve/{}/{file}", self.endpoint.trim_end_matches('/'), model.name, model.revision);
            let response = client.get(url).send().and_then(|response| response.error_for_status());
            let response = response.map_err(reqwest::Error::without_url)?;
            let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}")?;
            let bar = response.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new);
            let bar = bar.with_style(style).with_message(model.name).with_finish(ProgressFinish::AndClear);
            let partial = folder.join(".partial");
            if save(bar.wrap_read(response).take(FILE_BYTES), &partial)? != sha256 {
                fs_err::remove_file(&partial)?;
                return Err(format!("{file} does not have the published checksum").into());
            }
            fs_err::rename(&partial, folder.join(file))?;
        }
        Ok(())
    }
}

/// Returns the SHA-256 of what it wrote.
fn save(mut body: impl Read, path: &Path) -> std::io::Result<String> {
    let (mut file, mut hash, mut buffer) = (fs_err::File::create(path)?, Context::new(&SHA256), vec![0; 1 << 16]);
    loop {
        let length = body.read(&mut buffer)?;
        if length == 0 {
            file.sync_all()?;
            return Ok(const_hex::encode(hash.finish()));
        }
        hash.update(&buffer[..length]);
        file.write_all(&buffer[..length])?;
    }
}

pub(super) fn explain(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;
    use std::thread;

    use super::*;

    const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    const MODEL: Published = Published { name: "a/b", revision: "c", sha256: [ABC; 3] };

    /// Answers one request with each body, claiming three bytes, and then stops listening.
    fn hub(bodies: &'static [&str]) -> Hub {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for body in bodies {
                let (mut stream, _) = listener.accept().unwrap();
                BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
                write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 3\r\n\r\n{body}").unwrap();
            }
        });
        Hub { endpoint, timeout: Duration::from_secs(30) }
    }

    #[test]
    fn four_that_start_together_download_once() {
        let (hub, folder) = (hub(&["abc"; 3]), tempfile::tempdir().unwrap());
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| hub.download(&MODEL, folder.path()).unwrap());
            }
        });
        assert!(FILES.iter().all(|file| fs_err::read(folder.path().join(file)).unwrap() == b"abc"));
    }

    #[test]
    fn a_cut_or_altered_file_is_not_kept() {
        let (hub, folder) = (hub(&["abc", "ab", "abd", "abc", "abc"]), tempfile::tempdir().unwrap());
        assert!(hub.download(&MODEL, folder.path()).is_err());
        assert!(hub.download(&MODEL, folder.path()).unwrap_err().to_string().contains("checksum"));
        assert!(!folder.path().join(FILES[1]).exists());
        hub.download(&MODEL, folder.path()).unwrap();
    }
}
