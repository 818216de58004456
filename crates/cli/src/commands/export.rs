//! `credence export`.

use std::path::PathBuf;

use anyhow::Result;
use credence_protocol::api::ListQuery;
use credence_protocol::{Name, Status};
use credence_records::{EXPORT_COLUMNS, export_row};

use crate::context::Context;
use crate::destination::{self, Destination};
use crate::exit::Exit;
use crate::{describe, output};

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write, as .jsonl or .csv, or - for standard output
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Only this scope [default: all of yours]
    #[arg(long)]
    scope: Option<Name>,
    /// Only these statuses [default: all but retracted]
    #[arg(long = "status", value_name = "STATUS", value_delimiter = ',', value_parser = describe::parse_status)]
    statuses: Vec<Status>,
    #[command(flatten)]
    writing: destination::Options,
}

pub async fn run(context: &Context, Arguments { file, scope, statuses, writing }: Arguments) -> Result<Exit> {
    let (client, agent) = (context.client()?, context.actor_name()?);
    let is_wanted = |status| if statuses.is_empty() { status != Status::Retracted } else { statuses.contains(&status) };
    let (progress, mut count) = (output::spinner("exporting"), 0_u64);
    let written = Destination::open(&file, &writing)?.write(EXPORT_COLUMNS, async |writer| {
        let mut next = Some(0);
        while let Some(start) = next {
            let page = client.list(&ListQuery { scope: scope.clone(), start, ..ListQuery::default() }).await?;
            for belief in page.results.iter().filter(|belief| is_wanted(belief.status)) {
                writer.write(&export_row(belief, &agent))?;
                count += 1;
            }
            progress.set_message(format!("exported {count}"));
            next = page.next;
        }
        Ok(())
    });
    if file == *"-" {
        progress.finish_and_clear();
    }
    written.await?;
    drop(progress);
    output::note(format!("Exported {count} {}.", if count == 1 { "belief" } else { "beliefs" }));
    if context.json && file != *"-" {
        output::json(&serde_json::json!({"file": file, "beliefs": count}))?;
    }
    Ok(Exit::Done)
}
