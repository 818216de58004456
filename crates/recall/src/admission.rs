//! Which of a run's beliefs a query admits, by what the ledger now holds of them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use credence_ledger::catalogue::{self, Mark, Marks, PAGE, Tenure};
use credence_protocol::Status;
use credence_store::{StoreError, View};
use parking_lot::Mutex;

use crate::bits::Bits;
use crate::words::Run;
use crate::{Admission, Query, When};

/// The beliefs of a run that could match and are admitted. None is in both sets.
pub(crate) struct Admitted {
    pub run: Run,
    pub wanted: Bits,
    pub own: Bits,
}

impl Admitted {
    pub fn either(&self) -> Bits {
        let mut either = self.wanted.clone();
        either.add(&self.own);
        either
    }
}

/// A count needs the mark of every match, so each run's are kept by its first number, and read again after a block.
#[derive(Default)]
pub(crate) struct Admissions(Mutex<HashMap<u64, Arc<Standing>>>);

/// What the ledger held of one run at one height.
struct Standing {
    height: u64,
    numbers: Range<u64>,
    pages: Vec<Marks>,
    /// Few marks differ, so a query asks about each only once.
    groups: Arc<[(Mark, Bits)]>,
    tenures: Vec<(u16, Mark, Tenure)>,
}

impl Admissions {
    pub fn sort(
        &self,
        view: &dyn View,
        height: u64,
        query: &Query<'_>,
        run: Run,
        could_match: &Bits,
    ) -> Result<Admitted, StoreError> {
        let standing = self.standing(view, height, &run.numbers)?;
        let (mut wanted, mut own) = (Bits::none(), Bits::none());
        for (mark, beliefs) in standing.groups.iter() {
            match (query.admits)(*mark) {
                Admission::No => {}
                Admission::IfOwn => own.add(beliefs),
                Admission::Yes => wanted.add(beliefs),
            }
        }
        for (place, mark, tenure) in standing.tenures.iter().filter(|(place, ..)| could_match.has(*place)) {
            wanted.remove(*place);
            own.remove(*place);
            match admission_in_time(query, *mark, *tenure) {
                Admission::No => {}
                Admission::IfOwn => own.insert(*place),
                Admission::Yes => wanted.insert(*place),
            }
        }
        wanted.keep(could_match);
        own.keep(could_match);
        if !own.is_empty() {
            let mut backed = Bits::none();
            if let Some(agent) = query.agent {
                let start = run.numbers.start;
                catalogue::backed_by(view, agent, &run.numbers, |number| backed.insert((number - start) as u16))?;
            }
            own.keep(&backed);
        }
        Ok(Admitted { run, wanted, own })
    }

    fn standing(&self, view: &dyn View, height: u64, numbers: &Range<u64>) -> Result<Arc<Standing>, StoreError> {
        let known = self.0.lock().get(&numbers.start).filter(|known| known.numbers == *numbers).cloned();
        if let Some(known) = known.as_ref().filter(|known| known.height == height) {
            return Ok(known.clone());
        }
        let standing = Arc::new(Standing::read(view, height, numbers.clone(), known.as_deref())?);
        self.0.lock().insert(numbers.start, standing.clone());
        Ok(standing)
    }
}

impl Standing {
    fn read(view: &dyn View, height: u64, numbers: Range<u64>, earlier: Option<&Self>) -> Result<Self, StoreError> {
        let first_page = numbers.start / PAGE;
        let pages = (first_page..numbers.end.div_ceil(PAGE)).map(|page| Marks::around(view, page * PAGE));
        let pages = pages.collect::<Result<Vec<_>, _>>()?;
        // A block changes few runs, and grouping costs far more than comparing.
        let groups = match earlier {
            Some(earlier) if earlier.pages == pages => earlier.groups.clone(),
            _ => group(&numbers, &pages).into(),
        };
        let mut tenures = Vec::new();
        for (number, tenure) in catalogue::tenures(view, &numbers)? {
            let mark = pages[(number / PAGE - first_page) as usize].of(number);
            tenures.push(((number - numbers.start) as u16, mark, tenure));
        }
        Ok(Self { height, numbers, pages, groups, tenures })
    }
}

fn group(numbers: &Range<u64>, pages: &[Marks]) -> Vec<(Mark, Bits)> {
    let mut groups = Vec::<(Mark, Bits)>::new();
    for (page, marks) in (numbers.start / PAGE..).zip(pages) {
        for (mark, alike) in marks.stretches(numbers.start.max(page * PAGE)..numbers.end.min((page + 1) * PAGE)) {
            let places = alike.map(|number| (number - numbers.start) as u16);
            match groups.iter_mut().find(|(known, _)| *known == mark) {
                Some((_, beliefs)) => places.for_each(|place| beliefs.insert(place)),
                None => groups.push((mark, Bits::of(places))),
            }
        }
    }
    groups
}

/// For an unchecked belief that took over from another, or that another takes over from.
fn admission_in_time(query: &Query<'_>, mark: Mark, tenure: Tenure) -> Admission {
    let admits_as = |status| (query.admits)(Mark { status, ..mark });
    let has_ended = query.when.moment().zip(tenure.until).is_some_and(|(moment, until)| until <= moment);
    match (query.when, mark.status) {
        (When::At(moment), _) if tenure.from > Some(moment) => Admission::No,
        // Its successor was announced ahead of time, and nothing has restated it since.
        (_, Status::Inconclusive) if has_ended => admits_as(Status::Superseded).min(admits_as(mark.status)),
        (When::At(_), Status::Superseded) if tenure.until.is_some() && !has_ended => {
            admits_as(Status::Inconclusive).max(admits_as(mark.status))
        }
        _ => admits_as(mark.status),
    }
}
