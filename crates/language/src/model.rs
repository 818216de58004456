//! Which model to use, and where its files are.

mod download;

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The name of a model that Credence can download, or else a folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Model(PathBuf);

/// Pinned, so that a validator's answers change only when its operator changes them.
struct Published {
    name: &'static str,
    revision: &'static str,
    /// Of [`FILES`], in order.
    sha256: [&'static str; 3],
}

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";
const FILES: [&str; 3] = [CONFIG, TOKENIZER, WEIGHTS];

const EMBEDDING: Published = Published {
    name: "sentence-transformers/all-MiniLM-L6-v2",
    revision: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    sha256: [
        "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
        "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
        "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    ],
};
const RERANKING: Published = Published {
    name: "cross-encoder/ms-marco-MiniLM-L6-v2",
    revision: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    sha256: [
        "380e02c93f431831be65d99a4e7e5f67c133985bf2e77d9d4eba46847190bacc",
        "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
        "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
    ],
};
const ENTAILMENT: Published = Published {
    name: "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli",
    revision: "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7",
    sha256: [
        "7f9d420b616691c5b575bab8839719aefbddc656d8e1316519414b097ce43e3d",
        "7aa118770f066a74530d161c7d0b994d0629cc0ff3a0df213f184192773f960a",
        "c03cd208bf920b4fbbb182a0535859a566e8acc3477d2b536bf87b769978524b",
    ],
};
const BASE_ENTAILMENT: Published = Published {
    name: "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    revision: "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    sha256: [
        "a6c616d6dabeacf90fd0e776c741d3f0f30a05533ccf0bd3b5b62e94cfaa8d57",
        "05402ffae6dd382a8491b1d29bfc139bec5d332662e86a026f433ce54c25c202",
        "06d6fd89edd4f97816831626daafbdb0b029cf63bae8edc0bccab1d64e2e7707",
    ],
};
const SMALL_ENTAILMENT: Published = Published {
    name: "cross-encoder/nli-deberta-v3-xsmall",
    revision: "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    sha256: [
        "8d9f07bf7ba54a6fc3b1962483056f94c39dcf188db4cf61843e1c88f94b2342",
        "5124ef2ead1a10a717703bc436de7f353da76d6340e4587719b42b1693707964",
        "4e4fc4977f8d29d2a164255c8f69b9d6c158deeb309bb5e70445b94666ccd9e9",
    ],
};
const PUBLISHED: [&Published; 5] = [&EMBEDDING, &RERANKING, &ENTAILMENT, &BASE_ENTAILMENT, &SMALL_ENTAILMENT];

impl Model {
    pub fn new(name_or_folder: impl Into<PathBuf>) -> Self {
        Self(name_or_folder.into())
    }

    /// The default for embeddings.
    pub fn embedding() -> Self {
        Self::new(EMBEDDING.name)
    }

    /// The default for ranking passages.
    pub fn reranking() -> Self {
        Self::new(RERANKING.name)
    }

    /// The default for entailment.
    pub fn entailment() -> Self {
        Self::new(ENTAILMENT.name)
    }

    /// Several times faster than [`Self::entailment`], and more often wrong.
    pub fn small_entailment() -> Self {
        Self::new(SMALL_ENTAILMENT.name)
    }

    /// Resolves a relative folder against `base`.
    pub fn anchored(&self, base: &Path) -> Self {
        if self.published().is_some() { self.clone() } else { Self(base.join(&self.0)) }
    }

    /// Its folder, once its files are all there. Downloads them if it must, with a progress bar on a terminal.
    pub fn fetch(&self) -> Result<PathBuf, Error> {
        let folder = self.folder()?;
        if is_complete(&folder) {
            return Ok(folder);
        }
        let Some(published) = self.published() else {
            return Err(Error::Missing { folder, known: PUBLISHED.map(|model| model.name).join(", ") });
        };
        match download::Hub::from_environment().and_then(|hub| hub.download(published, &folder)) {
            Ok(()) => Ok(folder),
            Err(cause) => Err(Error::Download { model: published.name, folder, cause: download::explain(&*cause) }),
        }
    }

    pub fn is_installed(&self) -> bool {
        self.folder().is_ok_and(|folder| is_complete(&folder))
    }

    fn published(&self) -> Option<&'static Published> {
        PUBLISHED.into_iter().find(|model| self.0 == Path::new(model.name))
    }

    fn folder(&self) -> Result<PathBuf, Error> {
        let Some(Published { name, revision, .. }) = self.published() else { return Ok(self.0.clone()) };
        Ok(store()?.join(name).join(revision))
    }
}

/// The folder in which models are kept.
pub(crate) fn store() -> Result<PathBuf, Error> {
    let setting = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let caches = || setting("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    setting("CREDENCE_MODELS").or_else(|| Some(caches()?.join("credence/models"))).ok_or(Error::NoHome)
}

fn is_complete(folder: &Path) -> bool {
    FILES.iter().all(|file| folder.join(file).is_file())
}

pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The models of one kind that this process holds, so that several judges share one copy of the weights.
pub(crate) struct Loaded<T>(Mutex<BTreeMap<PathBuf, Weak<T>>>);

impl<T> Loaded<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn all(&self) -> Vec<Arc<T>> {
        self.0.lock().values().filter_map(Weak::upgrade).collect()
    }

    pub fn get(&self, model: &Model, read: impl FnOnce(&Path) -> Result<T, Cause>) -> Result<Arc<T>, Error> {
        let folder = model.fetch()?;
        let mut loaded = self.0.lock();
        if let Some(held) = loaded.get(&folder).and_then(Weak::upgrade) {
            return Ok(held);
        }
        let unreadable = |cause: Cause| Error::Unreadable { folder: folder.clone(), cause: cause.to_string() };
        let held = Arc::new(read(&folder).map_err(unreadable)?);
        loaded.insert(folder, Arc::downgrade(&held));
        Ok(held)
    }
}
