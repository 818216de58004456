//! A full part, in a file that never changes: blocks of postings, a header, and the header's length and checksum.
//!
//! A block lists terms in order, each as its length, its bytes, how many beliefs have it and then their places, or a
//! bitmap where that is smaller. Nothing is synced: every read is checked, and whatever fails is rebuilt.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use credence_protocol::codec;
use fs_err::File;
use fs_err::os::unix::fs::FileExt;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::bits::{Bits, PLACES, WORDS};
use crate::part::{Cover, Draft, Part};
use crate::terms::{Keyed, Lookup};

/// A block is closed once it is this large.
const BLOCK_BYTES: usize = 1024;
const BITMAP_BYTES: usize = PLACES / 8;
const TRAILER_BYTES: u64 = 16;

pub(crate) struct Segment {
    file: File,
    header: Header,
    keyed: Keyed,
}

#[derive(Serialize, Deserialize)]
struct Header {
    cover: Cover,
    blocks: Vec<Block>,
}

#[derive(Serialize, Deserialize)]
struct Block {
    first: Vec<u8>,
    end: u32,
    checksum: u32,
}

impl Segment {
    pub fn path(folder: &Path, start: u64) -> PathBuf {
        folder.join(format!("{start:012}"))
    }

    /// `None` if there is no sound one, made under this secret.
    pub fn open(folder: &Path, start: u64, keyed: Keyed) -> Option<Self> {
        let file = File::open(Self::path(folder, start)).ok()?;
        let trailer = file.metadata().ok()?.len().checked_sub(TRAILER_BYTES)?;
        let [length, checksum] =
            codec::decode::<[_; 2]>(&read(&file, trailer, TRAILER_BYTES).ok()?).ok()?.map(u64::from_le_bytes);
        let bytes =
            read(&file, trailer.checked_sub(length)?, length).ok().filter(|it| keyed.checksum(it) == checksum)?;
        let header = codec::decode(&bytes).ok().filter(|header: &Header| header.cover.start == start)?;
        Some(Self { file, header, keyed })
    }

    /// Replaces any that starts at the same belief.
    pub fn write(folder: &Path, draft: &Draft, keyed: Keyed) -> Result<Self, Error> {
        let (unfinished, path) = (folder.join("unfinished"), Self::path(folder, draft.cover.start));
        let mut file = BufWriter::with_capacity(1 << 16, File::create(&unfinished)?);
        let mut header = Header { cover: draft.cover.clone(), blocks: Vec::new() };
        let mut entries = draft.sorted().into_iter().peekable();
        let (mut block, mut end) = (Vec::new(), 0);
        while let Some(first) = entries.peek().map(|(term, _)| term.to_vec()) {
            block.clear();
            while let Some((term, places)) = entries.next_if(|_| block.len() < BLOCK_BYTES) {
                block.extend((term.len() as u16).to_le_bytes());
                block.extend(term);
                block.extend((places.len() as u16).to_le_bytes());
                if 2 * places.len() < BITMAP_BYTES {
                    block.extend(places.iter().flat_map(|place| place.to_le_bytes()));
                } else {
                    block.extend(Bits::of(places.iter().copied()).0.iter().flat_map(|word| word.to_le_bytes()));
                }
            }
            end += block.len() as u32;
            header.blocks.push(Block { first, end, checksum: keyed.checksum(&block) as u32 });
            file.write_all(&block)?;
        }
        let bytes = codec::encode(&header);
        file.write_all(&bytes)?;
        file.write_all([bytes.len() as u64, keyed.checksum(&bytes)].map(u64::to_le_bytes).as_flattened())?;
        file.flush()?;
        fs_err::rename(unfinished, &path)?;
        Ok(Self { file: File::open(path)?, header, keyed })
    }

    fn block(&self, index: usize) -> Result<Vec<u8>, Error> {
        let blocks = &self.header.blocks;
        let start = index.checked_sub(1).map_or(0, |previous| blocks[previous].end);
        let bytes = read(&self.file, start.into(), (blocks[index].end - start).into()).ok();
        bytes.filter(|bytes| self.keyed.checksum(bytes) as u32 == blocks[index].checksum).ok_or(Error::Damaged)
    }
}

impl Part for Segment {
    fn cover(&self) -> &Cover {
        &self.header.cover
    }

    fn with(&self, lookup: Lookup<'_>) -> Result<Option<Bits>, Error> {
        let blocks = &self.header.blocks;
        let later = blocks.partition_point(|block| block.first.as_slice() <= lookup.least());
        let end = later + blocks[later..].partition_point(|block| lookup.covers(&block.first));
        let mut found = None;
        for index in later.saturating_sub(1)..end {
            let block = self.block(index)?;
            let mut rest = block.as_slice();
            while !rest.is_empty() {
                let (term, places) = take_entry(&mut rest).ok_or(Error::Damaged)?;
                if !lookup.covers(term) {
                    continue;
                }
                let bits = found.get_or_insert_with(Bits::none);
                match <&[[u8; 8]; WORDS]>::try_from(places.as_chunks().0) {
                    Ok(words) => bits.add(&Bits(Box::new(words.map(u64::from_le_bytes)))),
                    Err(_) => places.as_chunks().0.iter().for_each(|place| bits.insert(u16::from_le_bytes(*place))),
                }
            }
        }
        Ok(found)
    }
}

/// A term, and its places or its bitmap.
fn take_entry<'a>(rest: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let length = take_count(rest)?;
    let term = rest.split_off(..length)?;
    let count = take_count(rest)?;
    Some((term, rest.split_off(..(2 * count).min(BITMAP_BYTES))?))
}

fn take_count(rest: &mut &[u8]) -> Option<usize> {
    Some(u16::from_le_bytes(rest.split_off(..2)?.try_into().ok()?).into())
}

fn read(file: &File, offset: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length as usize];
    file.read_exact_at(&mut bytes, offset).map(|()| bytes)
}
