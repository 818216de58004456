//! A full part, in a file that never changes: blocks of postings, a header, and the header's length and checksum.
//!
//! A block lists terms in order, each with how many beliefs have it and then their places, or a bitmap where that is
//! smaller. Nothing is synced: every read is checked, and whatever fails is rebuilt.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use credence_protocol::codec;
use fs_err::File;
use fs_err::os::unix::fs::FileExt;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::bits::{Bits, PLACES, WORDS};
use crate::part::{Cover, Draft, Part};
use crate::terms::{PLACE_MASK, Term, Terms};

/// A block is closed once it is this large.
const BLOCK_BYTES: usize = 1024;
const BITMAP_BYTES: usize = PLACES / 8;
const TRAILER_BYTES: u64 = 16;

pub(crate) struct Segment {
    file: File,
    header: Header,
    terms: Terms,
}

#[derive(Serialize, Deserialize)]
struct Header {
    cover: Cover,
    blocks: Vec<Block>,
}

#[derive(Serialize, Deserialize)]
struct Block {
    first: Term,
    end: u32,
    checksum: u32,
}

impl Segment {
    pub fn path(folder: &Path, start: u64) -> PathBuf {
        folder.join(format!("{start:012}"))
    }

    /// `None` if there is no sound one, made with these terms.
    pub fn open(folder: &Path, start: u64, terms: Terms) -> Option<Self> {
        let file = File::open(Self::path(folder, start)).ok()?;
        let trailer = file.metadata().ok()?.len().checked_sub(TRAILER_BYTES)?;
        let [length, checksum] =
            codec::decode::<[_; 2]>(&read(&file, trailer, TRAILER_BYTES).ok()?).ok()?.map(u64::from_le_bytes);
        let bytes =
            read(&file, trailer.checked_sub(length)?, length).ok().filter(|it| terms.checksum(it) == checksum)?;
        let header = codec::decode(&bytes).ok().filter(|header: &Header| header.cover.start == start)?;
        Some(Self { file, header, terms })
    }

    /// Replaces any that starts at the same belief.
    pub fn write(folder: &Path, draft: &mut Draft, terms: Terms) -> Result<Self, Error> {
        let (unfinished, path) = (folder.join("unfinished"), Self::path(folder, draft.cover.start));
        let mut file = BufWriter::with_capacity(1 << 16, File::create(&unfinished)?);
        let mut header = Header { cover: draft.cover.clone(), blocks: Vec::new() };
        let mut runs = draft.sorted().chunk_by(|a, b| (a ^ b) & !PLACE_MASK == 0).peekable();
        let (mut block, mut end) = (Vec::new(), 0);
        while let Some(first) = runs.peek().map(|run| run[0] & !PLACE_MASK) {
            block.clear();
            while let Some(run) = runs.next_if(|_| block.len() < BLOCK_BYTES) {
                block.extend((run[0] & !PLACE_MASK | run.len() as u64).to_le_bytes());
                let places = run.iter().map(|posting| *posting as u16);
                if 2 * run.len() < BITMAP_BYTES {
                    block.extend(places.flat_map(u16::to_le_bytes));
                } else {
                    block.extend(Bits::of(places).0.iter().flat_map(|word| word.to_le_bytes()));
                }
            }
            end += block.len() as u32;
            header.blocks.push(Block { first, end, checksum: terms.checksum(&block) as u32 });
            file.write_all(&block)?;
        }
        let bytes = codec::encode(&header);
        file.write_all(&bytes)?;
        file.write_all([bytes.len() as u64, terms.checksum(&bytes)].map(u64::to_le_bytes).as_flattened())?;
        file.flush()?;
        fs_err::rename(unfinished, &path)?;
        Ok(Self { file: File::open(path)?, header, terms })
    }
}

impl Part for Segment {
    fn cover(&self) -> &Cover {
        &self.header.cover
    }

    fn with(&self, term: Term) -> Result<Option<Bits>, Error> {
        let blocks = &self.header.blocks;
        let Some((block, earlier)) = blocks[..blocks.partition_point(|it| it.first <= term)].split_last() else {
            return Ok(None);
        };
        let start = earlier.last().map_or(0, |previous| previous.end);
        let bytes = read(&self.file, start.into(), (block.end - start).into()).ok();
        let bytes = bytes.filter(|bytes| self.terms.checksum(bytes) as u32 == block.checksum).ok_or(Error::Damaged)?;
        let mut rest = bytes.as_slice();
        while let Some((entry, after)) = rest.split_first_chunk() {
            let entry = u64::from_le_bytes(*entry);
            let size = (2 * (entry & PLACE_MASK) as usize).min(BITMAP_BYTES);
            let (places, after) = after.split_at_checked(size).ok_or(Error::Damaged)?;
            if entry & !PLACE_MASK != term {
                rest = after;
            } else if let Ok(words) = <&[[u8; 8]; WORDS]>::try_from(places.as_chunks().0) {
                return Ok(Some(Bits(Box::new(words.map(u64::from_le_bytes)))));
            } else {
                return Ok(Some(Bits::of(places.as_chunks().0.iter().copied().map(u16::from_le_bytes))));
            }
        }
        Ok(None)
    }
}

fn read(file: &File, offset: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length as usize];
    file.read_exact_at(&mut bytes, offset).map(|()| bytes)
}
