//! `credence recall`.

use anyhow::Result;
use credence_protocol::api::{RecallBy, RecallQuery, Recalled, Recollection};
use credence_protocol::{Fraction, Name, Status, Timestamp};

use crate::belief_options::pair;
use crate::context::Context;
use crate::describe::{self, field};
use crate::exit::Exit;
use crate::output::{self, table};

#[derive(clap::Args)]
pub struct Arguments {
    /// What to look for: words, '"a phrase"' or 'prefix*'. Without it, the newest beliefs are listed
    query: Vec<String>,
    /// Only this scope [default: all of yours]
    #[arg(long)]
    scope: Option<Name>,
    /// Only this domain
    #[arg(long)]
    domain: Option<Name>,
    /// Only beliefs whose context has this pair
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    context: Vec<(Name, String)>,
    /// Only beliefs that hold at this date or time [default: now]
    #[arg(long, value_name = "TIME")]
    at: Option<Timestamp>,
    /// Beliefs of every period
    #[arg(long, conflicts_with = "at")]
    any_time: bool,
    /// Only beliefs with at least this confidence
    #[arg(long, value_name = "CONFIDENCE")]
    min_confidence: Option<Fraction>,
    /// Add your own current beliefs that are undecided, after the confirmed ones
    #[arg(long, alias = "unchecked")]
    undecided: bool,
    /// Statuses besides confirmed, such as undecided,stale
    #[arg(long, value_name = "STATUS", value_delimiter = ',', value_parser = describe::parse_status)]
    include: Vec<Status>,
    /// This status, in place of confirmed
    #[arg(long, value_parser = describe::parse_status)]
    status: Option<Status>,
    /// words or meaning [default: both, if the node has a model]
    #[arg(long)]
    by: Option<RecallBy>,
    /// The most results, up to 100 [default: 10]
    #[arg(long)]
    limit: Option<usize>,
    /// Skip this many of the best results
    #[arg(long)]
    offset: Option<usize>,
}

pub async fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let query = RecallQuery {
        q: arguments.query.join(" "),
        scope: arguments.scope,
        domain: arguments.domain,
        context: arguments.context.into_iter().collect(),
        at: arguments.at,
        any_time: arguments.any_time,
        min_confidence: arguments.min_confidence,
        include: arguments.include,
        status: arguments.status,
        conflict: false,
        due: false,
        unchecked: arguments.undecided,
        by: arguments.by,
        limit: arguments.limit,
        offset: arguments.offset,
        certificate: true,
    };
    let Recalled { results, total, unchecked } = context.client()?.recall(&query).await?;
    let next = query.offset.unwrap_or(0) + query.limit.unwrap_or(RecallQuery::USUAL_LIMIT);
    let is_empty = results.is_empty();
    for mut found in results {
        found.belief.certificate = None;
        found.belief.federation.iter_mut().for_each(|abroad| abroad.drop_certificates());
        context.print(&found, || summary(&found))?;
    }
    if total > next as u64 {
        output::note(format!("{total} beliefs match. --offset {next} gives the next ones."));
    } else if is_empty && total > 0 {
        output::note(format!("Nothing is left on this page. Matches in all: {total}."));
    } else if is_empty && unchecked == 0 {
        output::note("Nothing matches. Only confirmed beliefs are searched, unless you give --undecided or --include.");
    }
    if unchecked > 0 && !query.unchecked {
        output::note(format!("Your own undecided beliefs that match: {unchecked}. --undecided adds them."));
    }
    Ok(Exit::Done)
}

fn summary(Recollection { belief, score, .. }: &Recollection) -> Vec<String> {
    let grounds = belief.verdict.as_ref().and_then(|verdict| verdict.grounds);
    let grounds = grounds.map(|grounds| format!(", on the grounds of {grounds}")).unwrap_or_default();
    let mut rows = vec![field("id", belief.id)];
    rows.extend(belief.confidence.map(|confidence| field("confidence", format!("{confidence:.2}{grounds}"))));
    rows.extend(score.map(|score| field("match", format!("{score:.2}"))));
    rows.extend(describe::check_due(belief));
    rows.extend(belief.statement().iter().flat_map(describe::circumstances).chain(describe::disputes(belief)));
    rows.extend(describe::abroad(belief));
    [describe::headline(belief)].into_iter().chain(table(rows)).collect()
}
