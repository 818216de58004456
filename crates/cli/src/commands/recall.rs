//! `credence recall`.

use anyhow::Result;
use credence_protocol::api::{Belief, RecallBy, RecallQuery};
use credence_protocol::{Fraction, Name, Status, Timestamp};

use super::validate::pair;
use crate::context::Context;
use crate::describe::{self, field};
use crate::exit::Exit;
use crate::output::{self, table};

#[derive(clap::Args)]
pub struct Arguments {
    /// What to look for. Without it, the newest beliefs are listed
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
    /// Statuses besides confirmed, such as inconclusive,stale
    #[arg(long, value_name = "STATUS", value_delimiter = ',')]
    include: Vec<Status>,
    /// This status, in place of confirmed
    #[arg(long)]
    status: Option<Status>,
    /// words or meaning [default: both, if the node has a model]
    #[arg(long)]
    by: Option<RecallBy>,
    /// The most results, up to 100 [default: 10]
    #[arg(long)]
    limit: Option<usize>,
}

pub async fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let Arguments { query, scope, domain, context: pairs, at, any_time, min_confidence, include, status, by, limit } =
        arguments;
    let (q, pairs) = (query.join(" "), pairs.into_iter().collect());
    let query = RecallQuery {
        q,
        scope,
        domain,
        context: pairs,
        at,
        any_time,
        min_confidence,
        include,
        status,
        by,
        limit,
        certificate: true,
    };
    let results = context.client()?.recall(&query).await?;
    if results.is_empty() {
        output::note("Nothing matches. Only confirmed beliefs are searched, unless --include names other statuses.");
    }
    for belief in results {
        let mut belief = Belief { certificate: None, ..belief };
        belief.federation.iter_mut().for_each(|abroad| abroad.drop_certificates());
        context.print(&belief, || summary(&belief))?;
    }
    Ok(Exit::Done)
}

fn summary(belief: &Belief) -> Vec<String> {
    let grounds = belief.verdict.as_ref().and_then(|verdict| verdict.grounds);
    let grounds = grounds.map(|grounds| format!(", on the grounds of {grounds}")).unwrap_or_default();
    let confidence = belief.confidence.map_or("unchecked".into(), |confidence| format!("{confidence:.2}{grounds}"));
    let mut rows = vec![field("id", belief.id), field("confidence", confidence)];
    rows.extend(belief.statement().iter().flat_map(describe::circumstances).chain(describe::disputes(belief)));
    rows.extend(super::federation::describe::abroad(belief));
    [describe::headline(belief)].into_iter().chain(table(rows)).collect()
}
