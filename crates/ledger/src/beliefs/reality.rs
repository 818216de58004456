//! Outcomes without a person: what validators of kind `reality` find is the truth for everyone else who voted.

use credence_protocol::{EventKind, Name, Status, ValidatorKind};
use credence_store::StoreError;

use super::Writer;
use super::belief::Belief;

impl Writer<'_> {
    /// Grades the standing verdict's ballots, if enough of them rest on reality.
    pub(crate) fn learn_from_reality(&mut self, belief: &mut Belief) -> Result<(), StoreError> {
        let (Some(verdict), None) = (&belief.verdict, &belief.outcome) else { return Ok(()) };
        let (mut confirming, mut contradicting) = (Vec::<Name>::new(), Vec::<Name>::new());
        // Second ballots were cast after reading the first, so they observe nothing new.
        let independent = if verdict.first_ballots.is_empty() { &verdict.ballots } else { &verdict.first_ballots };
        for ballot in independent.iter().chain(&belief.late_ballots) {
            if let Some(confirms) = ballot.vote.side()
                && self.kind(ballot) == Some(ValidatorKind::Reality)
            {
                let side = if confirms { &mut confirming } else { &mut contradicting };
                side.push(ballot.validator.clone());
            }
        }
        let truth = confirming.len() > contradicting.len();
        let (agreeing, dissenting) = if truth { (confirming, contradicting) } else { (contradicting, confirming) };
        let (owners, f) =
            (self.registry.owners_of(agreeing.iter()), verdict.f.max(self.registry.policy().faults) as usize);
        // One truth teaches once, or asking again about an easy belief would build a record.
        if !settles(owners, dissenting.len(), f) || belief.lessons.truth == Some(truth) {
            return Ok(());
        }
        let (round, was_outvoted) = (verdict.round, verdict.status.side() == Some(!truth));
        // If it was confirmed before and is not now, the world has probably changed since its sponsors spoke.
        belief.lessons.spares_sponsors |= verdict.status != Status::Confirmed && belief.life.confirmed_at.is_some();
        let Some(mut grades) = belief.grades() else { return Ok(()) };
        // Nobody vouches for itself: each is graded only if the others would have been enough.
        if !settles(owners - 1, dissenting.len(), f) {
            grades.leave_out(&agreeing);
        }
        if was_outvoted {
            return self.establish(belief, grades, truth, agreeing);
        }
        self.record_about(belief, EventKind::Checked { round, truth, by: agreeing });
        self.teach(belief, grades, truth, false);
        Ok(())
    }
}

/// More than f include an honest one. Any dissent raises that to 2f+1, who include more honest ones than can dissent, so
/// that a liar which claims to be `reality` can neither teach the hive nor stop it from learning.
fn settles(agreeing: usize, dissenting: usize, f: usize) -> bool {
    if dissenting == 0 { agreeing > f } else { agreeing > 2 * f && dissenting <= f }
}
