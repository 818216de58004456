//! Examining one node's folder, on its own host.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::path::Path;

use credence_judges::Panel;
use credence_node::Home;
use credence_protocol::{Member, Membership};
use tokio::net::TcpStream;

use super::findings::{Findings, PATIENCE};

/// Returns what was examined.
pub(super) async fn examine(folder: &Path, findings: &mut Findings) -> String {
    let examined = format!("the node in {}", folder.display());
    let Some(home) = findings.sound("settings", Home::open(folder)) else { return examined };
    findings.sound("file-modes", home.check_modes());
    findings.sound("journal", home.check_journal());
    if let Some(disk) = findings.sound("disk", home.disk()) {
        findings.disk("this node", disk);
    }
    let expires = findings.sound("tls", home.tls_expires());
    findings.tls("this node", expires.flatten(), credence_client::now());
    if let Some(network) = findings.sound("network", home.network()) {
        reach_peers(&home, network.latest(), findings).await;
    }
    findings.sound("webhook", credence_node::check_webhooks(&home));
    let addresses = [home.config().listen, home.config().api.listen];
    let refusals: Vec<_> = addresses.iter().filter_map(|it| Some((it, TcpListener::bind(it).err()?))).collect();
    let is_running =
        refusals.iter().filter(|(_, error)| error.kind() == ErrorKind::AddrInUse).count() == addresses.len();
    if !is_running {
        let command = format!("credence node run --home {}", folder.display());
        findings.warning("running", format!("it is not running: start its service, or run `{command}`"));
        for (address, error) in refusals {
            findings.fault("ports", format!("it cannot listen on {address} ({error}): free that, or change node.toml"));
        }
        findings.sound("judges", Panel::check(&home.config().judges, folder).await.map_err(anyhow::Error::from));
    }
    examined
}

async fn reach_peers(home: &Home, membership: &Membership, findings: &mut Findings) {
    let key = home.node_key().public();
    if membership.by_key(&key).is_none() {
        let path = home.network_path();
        let detail =
            format!("its key is not among the members in {}: get the current file from an admin", path.display());
        findings.warning("member", detail);
    }
    let dial = async |member: &Member| {
        let connected = tokio::time::timeout(PATIENCE, TcpStream::connect(member.address.as_str())).await;
        let cause =
            connected.map_or_else(|_| Some("no answer".into()), |socket| socket.err().map(|it| it.to_string()))?;
        let Member { name, address, .. } = member;
        Some(format!(
            "it cannot reach {name} at {address} ({cause}): start that node, or let its port through the firewall"
        ))
    };
    let unreachable = futures::future::join_all(membership.members.iter().filter(|it| it.key != key).map(dial)).await;
    unreachable.into_iter().flatten().for_each(|detail| findings.warning("peers", detail));
}
