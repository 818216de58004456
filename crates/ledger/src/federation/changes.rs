//! What admins decide about a peer.

use credence_egip::{Party, Treaty};
use credence_protocol::federation::{
    Dispatch, Invitation, Operation, PEERS, PeerChange, TREATIES, TreatyAction, TreatyId, TreatyState,
};
use credence_protocol::{
    Fraction, Grant, Invalid, Name, Network, NetworkError, Refusal, RefusalCode, Timestamp, limits,
};
use credence_store::View;

use super::peer::{Pact, Peer};
use super::{Federation, PeerEvent, Writer};
use crate::beliefs::Sources;
use crate::fault::Fault;
use crate::head::Head;

/// With its prefix, a peer's name must still fit in a sponsor's.
const NAME_BYTES: usize = 64;

/// A change that has passed its checks: the peer as it will be, and what to tell it.
pub(crate) struct Step {
    peer: Peer,
    pin: Option<Network>,
    dispatch: Option<Dispatch>,
}

impl Federation {
    pub(crate) fn plan_peer_change(
        &self,
        view: &dyn View,
        head: &Head,
        Sources { registry, standing, .. }: Sources<'_>,
        name: &Name,
        change: PeerChange,
    ) -> Result<Step, Fault> {
        let (now, known) = (head.time, || self.named(name).cloned());
        let telling = |peer, dispatch| Step { peer, pin: None, dispatch };
        match change {
            PeerChange::Add { invitation, trust, unlisted } => {
                let (peer, network) = self.pinned(head, name, invitation, trust)?;
                Ok(Step { pin: Some(network), ..telling(Peer { unlisted, ..peer }, None) })
            }
            PeerChange::Remove => Ok(telling(Peer { removed: true, ..known()? }, None)),
            PeerChange::Treaty { treaty, action, reason } => {
                let mut peer = known()?;
                if action != TreatyAction::Terminate {
                    peer.check_linked()?;
                }
                let copy = peer.treaty_for((&treaty, &action), Party::Us, TREATIES, now)?;
                let revision = copy.act(&action, now)?;
                copy.reason.clone_from(&reason);
                if let TreatyAction::Accept { .. } = action {
                    // The new terms may cover beliefs that the old ones passed over.
                    peer.offered = 0;
                }
                Ok(telling(peer, Some(Dispatch::Treaty { treaty, revision, action, reason })))
            }
            PeerChange::Rely { domains } => {
                let peer = known()?;
                if let Some(domains) = &domains {
                    peer.check_linked()?;
                    check_domains(domains)?;
                }
                Ok(telling(Peer { relied_on: domains, ..peer }, None))
            }
            PeerChange::Vouch { actor, domain } => {
                let (mut peer, domain) = (known()?, domain.lower_case());
                let pact = peer.permit(Operation::ShareTrust, &domain, now)?;
                let is_registered = registry.directory().by_name(&actor).is_some_and(|actor| !actor.revoked);
                Refusal::unless(is_registered, RefusalCode::NotFound, || format!("no actor is named {actor}"))?;
                let (score, confidence) = standing.hive_trust(view, &actor, &domain, now)?;
                let under = peer.spend(pact, Operation::ShareTrust, now);
                Ok(telling(peer, Some(Dispatch::Trust { under, actor, domain, score, confidence })))
            }
        }
    }

    fn pinned(
        &self,
        head: &Head,
        name: &Name,
        invitation: Invitation,
        trust: Fraction,
    ) -> Result<(Peer, Network), Refusal> {
        let is_plain = name.as_str().chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
        Invalid::unless(is_plain && name.as_str().len() <= NAME_BYTES, || {
            format!("a peer's name is at most {NAME_BYTES} letters, digits, - and _")
        })?;
        let unusable = |error: NetworkError| Invalid::new(format!("the invitation cannot be used: {error}"));
        let mut network = invitation.network().map_err(unusable)?;
        let (hive, count) = (network.hive(), self.peers.len());
        Invalid::unless(hive != head.hive, || "that invitation is this hive's own: add the other's".into())?;
        let mut peer = match self.peers.iter().find(|peer| peer.hive == hive || peer.name == *name) {
            Some(known) => {
                Refusal::unless(known.hive == hive && known.name == *name, RefusalCode::Conflict, || {
                    format!(
                        "the hive {:.12} is already pinned as {}: a name and a hive go together",
                        known.hive, known.name
                    )
                })?;
                // An older invitation must not bring retired nodes back.
                let given = std::mem::replace(&mut network, self.pins[known.number].clone());
                given.changes().iter().try_for_each(|change| network.follow(change)).map_err(unusable)?;
                Peer { removed: false, ..known.clone() }
            }
            None => Peer::new(count, name.clone(), hive, head.time),
        };
        Refusal::unless(peer.number < PEERS, RefusalCode::Conflict, || format!("a hive has at most {PEERS} peers"))?;
        peer.check_linked()?;
        peer.addresses = invitation.addresses;
        if trust > peer.trust(head.time) {
            peer.trust.bootstrap(trust, head.time);
        }
        Ok((peer, network))
    }
}

impl Writer<'_> {
    pub(crate) fn enact_peer_change(&mut self, Step { peer, pin, dispatch }: Step) {
        let (number, peers) = (peer.number, &mut self.state.peers);
        peers.extend((number == peers.len()).then(|| peer.clone()));
        if peer.removed {
            self.tell(PeerEvent::WaitEnded);
        }
        let is_relied_on_alike = self.peer(number).reliance() == peer.reliance();
        *self.peer_mut(number) = peer;
        if !is_relied_on_alike {
            self.tell(PeerEvent::RelianceChanged);
        }
        if let Some(network) = pin {
            self.pin(number, network);
        }
        if let Some(dispatch) = dispatch {
            self.dispatch(number, dispatch, None);
        }
    }
}

fn check_domains(domains: &Grant) -> Result<(), Invalid> {
    let Grant::Only(domains) = domains else { return Ok(()) };
    let are_plain = domains.iter().all(|domain| domain.lower_case() == *domain);
    Invalid::unless(are_plain && (1..=limits::LIST_ITEMS).contains(&domains.len()), || {
        format!("name from 1 to {} domains, each in lower case", limits::LIST_ITEMS)
    })
}

impl Peer {
    /// The treaty that a step acts on. A proposal makes a new one, if fewer than `most` are alive.
    pub(super) fn treaty_for(
        &mut self,
        (id, action): (&TreatyId, &TreatyAction),
        by: Party,
        most: usize,
        now: Timestamp,
    ) -> Result<&mut Treaty, Refusal> {
        if matches!(action, TreatyAction::Propose(_)) && self.pact(id).is_err() {
            let is_over = |pact: &Pact| pact.treaty.state(now) == TreatyState::Terminated;
            let over = self.pacts.iter().filter(|pact| is_over(pact)).count();
            Refusal::unless(self.pacts.len() - over < most, RefusalCode::Conflict, || {
                format!("two hives have at most {TREATIES} treaties: terminate one")
            })?;
            if over >= TREATIES
                && let Some(oldest) = self.pacts.iter().position(is_over)
            {
                self.pacts.remove(oldest);
            }
            self.pacts.push(Pact::new(Treaty::new(*id, by)));
        }
        let position = self.pact(id)?;
        Ok(&mut self.pacts[position].treaty)
    }
}
