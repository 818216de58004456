//! Who is at the other end of a loopback connection, from Linux's table of sockets.

use std::net::{IpAddr, SocketAddr};
use std::os::unix::fs::MetadataExt;

use anyhow::Result;

const ESTABLISHED: &str = "01";

pub fn is_this_user(client: SocketAddr, server: SocketAddr) -> Result<bool> {
    let user = fs_err::metadata("/proc/self")?.uid();
    Ok(owner(&fs_err::read_to_string("/proc/net/tcp")?, client, server) == Some(user))
}

fn owner(table: &str, client: SocketAddr, server: SocketAddr) -> Option<u32> {
    let wanted = [&as_listed(client)?, &as_listed(server)?, ESTABLISHED];
    table.lines().find_map(|line| {
        let columns: Vec<_> = line.split_whitespace().collect();
        if columns.get(1..4)? == wanted { columns.get(7)?.parse().ok() } else { None }
    })
}

fn as_listed(address: SocketAddr) -> Option<String> {
    let IpAddr::V4(host) = address.ip() else { return None };
    Some(format!("{:08X}:{:04X}", u32::from_ne_bytes(host.octets()), address.port()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_clients_own_open_socket_names_the_owner() {
        let [client, server]: [SocketAddr; 2] = ["127.0.0.1:40000", "127.0.0.1:7000"].map(|it| it.parse().unwrap());
        let row = |from, to, state, user| {
            let (from, to) = (as_listed(from).unwrap(), as_listed(to).unwrap());
            format!("   0: {from} {to} {state} 00000000:00000000 00:00000000 00000000  {user}        0 355 1\n")
        };
        // The kernel lists a closed socket as root's, whoever opened it.
        let others = row(server, client, "01", 1000) + &row(client, server, "06", 0);
        assert_eq!(owner(&others, client, server), None);
        assert_eq!(owner(&(others + &row(client, server, "01", 1001)), client, server), Some(1001));
    }
}
