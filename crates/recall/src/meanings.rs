//! Search by meaning: one file with a vector for each belief, a byte a dimension, which a query reads through.

use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use credence_ledger::{Reader, catalogue};
use credence_protocol::{Digest, FORMAT, Hasher};
use credence_store::View;
use fs_err::os::unix::fs::FileExt;
use fs_err::{File, OpenOptions};
use parking_lot::Mutex;

use crate::bits::Bits;
use crate::{Error, sweep};

/// No part of a sentence's unit vector comes near a half, so this uses a byte's whole range.
const SCALE: f32 = 254.0;
const READ_AT_ONCE: usize = 256;

pub trait Model: Send + Sync {
    /// Vectors made under another name are thrown away.
    fn name(&self) -> &str;

    fn dimensions(&self) -> usize;

    /// A vector of length one for each text, or `None` for a text in a language that it cannot read.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Option<Vec<f32>>>, String>;
}

/// A query's vector.
pub(crate) struct Direction(Vec<i16>);

pub(crate) struct Meanings {
    model: Arc<dyn Model>,
    /// A belief that is forgotten or unreadable has zeros.
    file: File,
    embedded: AtomicU64,
    /// Held while writing: the ledger's count of erasures when the file was last checked against it.
    erasures: Mutex<Option<u64>>,
}

impl Meanings {
    /// Without a model any vectors are deleted, since nothing would erase them.
    pub fn open(folder: &Path, secret: &Digest, model: Option<Arc<dyn Model>>) -> Result<Option<Self>, Error> {
        let mut hasher = Hasher::new("credence meanings");
        hasher.number(FORMAT.into()).bytes(secret).bytes(model.as_ref().map_or("", |model| model.name()));
        let path = folder.join(format!("{:.16}", hasher.finish()));
        sweep(folder, |found| found == path)?;
        let Some(model) = model else { return Ok(None) };
        let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?;
        let embedded = (file.metadata()?.len() / model.dimensions() as u64).into();
        Ok(Some(Self { model, file, embedded, erasures: Mutex::new(None) }))
    }

    pub fn update<V: View>(&self, now: impl FnOnce() -> V, most: u64) -> Result<u64, Error> {
        let (mut checked, width) = (self.erasures.lock(), self.model.dimensions() as u64);
        let view = &now();
        let (count, erasures) = (Reader::new(view).head()?.beliefs, catalogue::erasures(view)?);
        if self.embedded.fetch_min(count, Ordering::AcqRel) > count {
            self.file.set_len(count * width)?;
        }
        let start = self.embedded.load(Ordering::Acquire);
        if *checked != Some(erasures) {
            for (&number, &still) in catalogue::forgotten(view)?.range(..start) {
                let mut vector = vec![0; width as usize];
                self.file.read_exact_at(&mut vector, number * width)?;
                if vector.iter().any(|part| *part != 0) == still {
                    self.write(view, number, number + 1)?;
                }
            }
            *checked = Some(erasures);
        }
        let end = count.min(start.saturating_add(most));
        if start < end {
            self.write(view, start, end)?;
            self.embedded.store(end, Ordering::Release);
        }
        Ok(count - end)
    }

    /// `None` if the model cannot read `text`.
    pub fn direction(&self, text: &str) -> Result<Option<Direction>, Error> {
        let vector = self.model.embed(&[text]).map_err(Error::Model)?.pop().flatten();
        Ok(vector.map(|vector| Direction(vector.into_iter().map(|part| quantised(part).into()).collect())))
    }

    /// By place in `numbers`. It is `None` outside `wanted`, and for a belief that has no vector.
    pub fn cosines(&self, sought: &Direction, numbers: &Range<u64>, wanted: &Bits) -> Result<Vec<Option<f32>>, Error> {
        let width = self.model.dimensions();
        let embedded = self.embedded.load(Ordering::Acquire).clamp(numbers.start, numbers.end) - numbers.start;
        let places: Vec<_> = wanted.places().map(usize::from).filter(|place| *place < embedded as usize).collect();
        let (mut cosines, mut buffer) = (vec![None; (numbers.end - numbers.start) as usize], Vec::new());
        for near in places.chunk_by(|a, b| a / READ_AT_ONCE == b / READ_AT_ONCE) {
            let (first, last) = (near[near.len() - 1], near[0]);
            buffer.resize((last + 1 - first) * width, 0);
            self.file.read_exact_at(&mut buffer, (numbers.start + first as u64) * width as u64)?;
            for &place in near {
                let vector = &buffer[(place - first) * width..][..width];
                if vector.iter().any(|part| *part != 0) {
                    cosines[place] = Some(dot(&sought.0, vector) as f32 / (SCALE * SCALE));
                }
            }
        }
        Ok(cosines)
    }

    /// Synced, since zeros left by a crash would pass for an unreadable belief.
    fn write(&self, view: &dyn View, start: u64, end: u64) -> Result<(), Error> {
        let (mut found, width) = (Vec::new(), self.model.dimensions());
        catalogue::statements(view, start..end, |number, statement| {
            found.push((number, statement.content));
            ControlFlow::Continue(())
        })?;
        let texts: Vec<_> = found.iter().map(|(_, text)| text.as_str()).collect();
        let mut bytes = vec![0; (end - start) as usize * width];
        for ((number, _), vector) in found.iter().zip(self.model.embed(&texts).map_err(Error::Model)?) {
            let record = bytes[(number - start) as usize * width..][..width].iter_mut();
            record.zip(vector.unwrap_or_default()).for_each(|(byte, part)| *byte = quantised(part).cast_unsigned());
        }
        self.file.write_all_at(&bytes, start * width as u64)?;
        Ok(self.file.sync_data()?)
    }
}

fn quantised(part: f32) -> i8 {
    (part * SCALE).round() as i8
}

/// It cannot overflow, and saying so lets the loop be vectorised.
fn dot(sought: &[i16], vector: &[u8]) -> i32 {
    let products = sought.iter().zip(vector).map(|(a, b)| i32::from(*a).wrapping_mul(b.cast_signed().into()));
    products.fold(0, i32::wrapping_add)
}
