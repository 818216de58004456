//! Choosing a testnet's ports.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::ops::Range;

use anyhow::{Context, Result};

const DEFAULT_BASE: u16 = 7400;
/// A round number above the most nodes that a hive can have, so the two ranges never meet.
const PEER_OFFSET: u16 = 100;
/// Above every API port, since a hive has at most 64 nodes.
const CLAIM_OFFSET: u16 = 99;
/// Spare blocks lie below the range from which the system gives ports to outgoing connections.
const SPARE_FIRST: u16 = 10_000;
/// As many as fit below 32768, where Linux starts to hand out ports of its own.
const SPARE_BLOCKS: u16 = 110;

/// A block of loopback ports: node I serves its API on `base + I`, and its peers on `base + 100 + I`.
#[derive(Debug)]
pub struct Ports {
    base: u16,
    /// Keeps other testnets from choosing this block while its nodes are not listening.
    _claim: Option<TcpListener>,
}

impl Ports {
    /// The block at `base`, if `nodes` nodes can listen there.
    pub fn at(base: u16, nodes: usize) -> Result<Self> {
        Self::free_for(base, 0..nodes)
    }

    /// A running testnet's block, if one more node can listen there.
    pub(crate) fn extended(base: u16, index: usize) -> Result<Self> {
        Self::free_for(base, index..index + 1)
    }

    fn free_for(base: u16, indexes: Range<usize>) -> Result<Self> {
        let last = usize::from(base) + usize::from(PEER_OFFSET) + indexes.end;
        if base == 0 || last > usize::from(u16::MAX) {
            anyhow::bail!("the base port {base} is out of range: choose one from 1 to 65000");
        }
        let ports = Self { base, _claim: None };
        for address in indexes.flat_map(|index| [ports.api(index), ports.peer(index)]) {
            TcpListener::bind(address).with_context(|| {
                format!("cannot listen on {address}: stop what is using it, or choose another --base-port")
            })?;
        }
        Ok(ports)
    }

    /// The default block if it is free, or else a spare one.
    pub fn default_or_spare(nodes: usize) -> Result<Self> {
        Self::claim(DEFAULT_BASE, nodes).map_or_else(|| Self::spare(nodes), Ok)
    }

    /// A free block, which no other testnet chooses while this value lives.
    pub fn spare(nodes: usize) -> Result<Self> {
        let start = u16::from_le_bytes(credence_secrets::random()) % SPARE_BLOCKS;
        let mut bases = (start..start + SPARE_BLOCKS).map(|block| SPARE_FIRST + block % SPARE_BLOCKS * 2 * PEER_OFFSET);
        bases.find_map(|base| Self::claim(base, nodes)).context("found no free ports: stop some testnets")
    }

    fn claim(base: u16, nodes: usize) -> Option<Self> {
        let claim = TcpListener::bind(loopback(base + CLAIM_OFFSET)).ok()?;
        Some(Self { _claim: Some(claim), ..Self::at(base, nodes).ok()? })
    }

    pub fn base(&self) -> u16 {
        self.base
    }

    pub fn api(&self, index: usize) -> SocketAddr {
        loopback(self.base + index as u16)
    }

    pub fn peer(&self, index: usize) -> SocketAddr {
        loopback(self.base + PEER_OFFSET + index as u16)
    }
}

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_not_given_twice_nor_when_a_port_is_taken() {
        let ports = Ports::spare(4).unwrap();
        assert!(Ports::claim(ports.base(), 4).is_none());
        let _taken = TcpListener::bind(ports.peer(3)).unwrap();
        assert!(Ports::at(ports.base(), 4).unwrap_err().to_string().contains("--base-port"));
        assert!(Ports::at(u16::MAX, 1).is_err());
    }
}
