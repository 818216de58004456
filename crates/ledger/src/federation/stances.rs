//! Two hives that both know a belief keep each other told of where they stand, so that both see a disagreement and
//! neither goes on citing a verdict that the other has given up.

use credence_protocol::federation::{Disagreement, Dispatch, FederationEvent};
use credence_protocol::{Digest, Status};

use super::admission::Incoming;
use super::dossier::Dossier;
use super::{PeerEvent, Table, Writer};
use crate::beliefs::Belief;
use crate::fault::Fault;
use crate::tables::Keys;

/// The first version of the rules that knows stances. One would stop the queue of a hive that runs an earlier one.
const FIRST_RULES: u32 = 2;

impl Dossier {
    /// What peers have last said of the belief, asked or not.
    pub fn stances(&self) -> impl Iterator<Item = (usize, Status)> + use<'_> {
        let answers = self.asked.iter().filter_map(|asked| Some((asked.peer, asked.answer.as_ref()?.status)));
        let imports = self.imports.iter().map(|import| (import.peer, import.status));
        answers.chain(imports).chain(self.heard.iter().map(|(peer, status)| (*peer, *status)))
    }

    /// This hive's own status and the event that gave it, leaving aside a doubt that came from a peer.
    pub fn own_stance(&self, belief: &Belief) -> Option<(Status, u64)> {
        match &self.dispute {
            Some(dispute) if belief.status == Status::Inconclusive => {
                Some((dispute.disagreement.ours, dispute.own_event?))
            }
            _ => Some((belief.status, belief.status_event?)),
        }
    }
}

impl Writer<'_> {
    pub(super) fn knows_stances(&self, number: usize) -> bool {
        self.state.pins[number].latest().rules >= FIRST_RULES
    }

    /// A stance holds no text, so like a withdrawal it goes whatever has become of the treaty.
    pub(super) fn tell_stance(&mut self, belief: &Belief, dossier: &mut Dossier) {
        let Some((ours, event)) = dossier.own_stance(belief) else { return };
        let opposed = dossier.stances().filter(|(_, theirs)| Disagreement::is_between(ours, *theirs));
        let concerned: Vec<usize> = opposed.map(|(peer, _)| peer).chain(dossier.told.keys().copied()).collect();
        for number in concerned {
            if self.knows_stances(number)
                && !self.peer(number).forked
                && dossier.told.insert(number, ours) != Some(ours)
            {
                self.dispatch(number, Dispatch::Stance { belief: belief.id, event }, None);
            }
        }
    }

    pub(super) fn take_stance(&mut self, number: usize, id: &Digest, incoming: &Incoming) -> Result<(), Fault> {
        let (status, event, certificate) = incoming.verdict(id).map_err(|flaw| self.violation(number, flaw))?;
        let Some((belief, mut dossier)) = self.dossier(id)? else { return Ok(()) };
        let has_had_dealings = dossier.told.contains_key(&number)
            || dossier.shared_with.contains(&number)
            || dossier.stances().any(|(peer, _)| peer == number);
        if !has_had_dealings {
            return Ok(());
        }
        match dossier.asked.iter_mut().find(|asked| asked.peer == number && asked.answer.is_some()) {
            Some(asked) => self.note_opinion(&belief, asked, (status, event, certificate)),
            None => _ = dossier.heard.insert(number, status),
        }
        self.file_dossier(&belief, &dossier);
        Ok(())
    }

    /// Lists a disagreement with a peer whose verdict this hive never asked for. That changes no status, or any peer
    /// could take a verdict away.
    pub(super) fn note_dissent(&mut self, belief: &Belief, dossier: &mut Dossier) {
        let (ours, is_open) = (belief.status, belief.outcome.is_none() && dossier.dispute.is_none());
        let opposed = dossier
            .stances()
            .find(|(number, theirs)| is_open && Disagreement::is_between(ours, *theirs) && !self.peer(*number).forked);
        let opposed = opposed.map(|(number, theirs)| (self.peer(number).name.clone(), self.peer(number).hive, theirs));
        let listed = dossier.dissent.as_ref().map(|dissent| (&dissent.peer, dissent.theirs));
        if listed == opposed.as_ref().map(|(peer, _, theirs)| (peer, *theirs)) {
            return;
        }
        let key = Table::Disagreements.nth(!belief.number);
        let Some((peer, hive, theirs)) = opposed else {
            // A dispute that has just begun is listed under the same key.
            if dossier.dispute.is_none() {
                self.store.delete(key);
            }
            dossier.dissent = None;
            return;
        };
        let dissent = Disagreement { belief: belief.id, peer: peer.clone(), ours, theirs, since: self.now() };
        self.store.put(key, dossier.dissent.insert(dissent));
        self.tell(PeerEvent::Dealt {
            belief: belief.id,
            dealing: FederationEvent::Disagreed { peer, hive, ours, theirs },
        });
    }
}
