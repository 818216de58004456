//! A model's prepared weights, mapped from their file, so that all the processes on a machine share one copy.

use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use bytemuck::Pod;
use memmap2::Mmap;
use ring::digest::{SHA256, digest};
use safetensors::SafeTensors;
use safetensors::tensor::Metadata;

use super::{Config, prepare};
use crate::model::{self, Cause, WEIGHTS};

/// Part of a prepared file's name, so that each version of Credence makes and reads only its own layout.
const FORMAT: u32 = 1;

pub(crate) struct Weights {
    file: Arc<Mmap>,
    data_starts: usize,
    tensors: Metadata,
}

/// Numbers in the mapped file.
pub(crate) struct Tensor<T> {
    file: Arc<Mmap>,
    bytes: Range<usize>,
    element: PhantomData<T>,
}

impl Weights {
    /// The first use of a model prepares its weights, which takes a few seconds.
    pub fn open(folder: &Path, config: &Config) -> Result<Self, Cause> {
        let source = fs_err::canonicalize(folder.join(WEIGHTS))?;
        let file = fs_err::metadata(&source)?;
        let changed = file.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        let identity = digest(&SHA256, format!("{source:?} {} {changed:?}", file.len()).as_bytes());
        let store = model::store()?.join("prepared");
        let path = store.join(format!("{}.v{FORMAT}.safetensors", const_hex::encode(&identity.as_ref()[..16])));
        if !path.is_file() {
            // Processes that start together take turns, and the file gets its name only once it is whole.
            fs_err::create_dir_all(&store)?;
            let lock = fs_err::File::create(store.join(".lock"))?;
            lock.file().lock()?;
            if !path.is_file() {
                tracing::info!("quantising {}", source.display());
                let partial = store.join(".partial");
                prepare::write(config, &map(&source)?, &partial)?;
                fs_err::File::open(&partial)?.sync_all()?;
                fs_err::rename(&partial, &path)?;
            }
        }
        let file = Arc::new(map(&path)?);
        let (header_bytes, tensors) = SafeTensors::read_metadata(&file)
            .map_err(|error| format!("{} is damaged, and is made again if you delete it: {error}", path.display()))?;
        Ok(Self { file, data_starts: size_of::<u64>() + header_bytes, tensors })
    }

    pub fn get<T: Pod>(&self, name: &str, length: usize) -> Result<Tensor<T>, Cause> {
        let (start, end) = self.tensors.info(name).ok_or_else(|| format!("{WEIGHTS} lacks {name}"))?.data_offsets;
        let bytes = self.data_starts + start..self.data_starts + end;
        if bytemuck::try_cast_slice::<u8, T>(&self.file[bytes.clone()]).map(<[T]>::len) != Ok(length) {
            return Err(format!("{name} does not have the size that config.json gives it").into());
        }
        Ok(Tensor { file: self.file.clone(), bytes, element: PhantomData })
    }
}

impl<T: Pod> Deref for Tensor<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.file[self.bytes.clone()])
    }
}

#[expect(unsafe_code, reason = "a model's files are replaced by renaming, and never written in place")]
fn map(path: &Path) -> std::io::Result<Mmap> {
    unsafe { Mmap::map(fs_err::File::open(path)?.file()) }
}
