//! `credence demo federation`. Everything that it tells is read back from the hives, and it fails if the story does
//! not hold.

use anyhow::{Context as _, Result, bail, ensure};
use credence_client::{DEFAULT_WAIT, Outcome, read_network};
use credence_protocol::{Certificate, Name, Status, Submission, Verifier};
use credence_testnet::{Conduct, NodePlan, Plan, Temporary, Testnet};
use serde_json::json;

use super::{describe::terms, testnets, treaty};
use crate::context::Context;
use crate::describe::Detail;
use crate::exit::Exit;
use crate::{describe, output};

const BELIEF: &str = "The Rotterdam depot accepts lithium batteries";

pub async fn run(context: &Context) -> Result<Exit> {
    let tell = |lines: &[&str]| crate::commands::demo::tell(context, lines);
    let (mut first, mut second) =
        (Temporary::new_in(&std::env::temp_dir())?, Temporary::new_in(&std::env::temp_dir())?);
    let spinner = output::spinner("starting eight nodes");
    let (shop, carrier) = tokio::try_join!(start(&mut first, true), start(&mut second, false))?;
    drop(spinner);
    tell(&[
        "1. A shop and its carrier each run a hive of four nodes. They share no admin and no log.",
        &format!("   The shop's handbook says: {BELIEF}. The carrier knows that it has stopped."),
    ])?;

    let to_carrier: Name = "carrier".parse()?;
    testnets::ally((shop, &"shop".parse()?), (carrier, &to_carrier), treaty::usual_terms()).await?;
    tell(&[
        "",
        "2. Each pins the other's network.json. The shop proposes a treaty, and the carrier accepts:",
        &format!("   {}.", terms(&treaty::usual_terms())),
        "",
        "3. An agent of the shop's sends the belief, and asks for the carrier's opinion too.",
    ])?;

    let submission = Submission { shareable: true, ..Submission::text(BELIEF) };
    let belief = match shop.client()?.cross_validate(&submission, &to_carrier, DEFAULT_WAIT).await? {
        Outcome::Decided(belief) if belief.status == Status::Inconclusive => belief,
        other => {
            bail!("the belief should have been undecided:\n{}", describe::outcome(&other, Detail::Full).join("\n"))
        }
    };
    describe::belief(&belief, context.detail()).iter().try_for_each(|line| tell(&[&format!("   {line}")]))?;
    let own = belief.verdict.as_ref().map(|verdict| verdict.status);
    ensure!(own == Some(Status::Confirmed), "the shop's validators should have confirmed it");

    tokio::try_join!(shop.down(), carrier.down())?;
    let check = |hive: &Testnet, certificate: Option<&Certificate>| {
        let mut verifier = Verifier::new(read_network(&hive.folder().network_path())?);
        anyhow::Ok(verifier.verify(certificate.context("a certificate is missing")?)?)
    };
    let theirs = belief.federation.iter().flat_map(|it| &it.opinions).find_map(|it| it.certificate.as_deref());
    let (at_shop, at_carrier) = (check(shop, belief.certificate.as_deref())?, check(carrier, theirs)?);
    ensure!(at_carrier.status == Status::Contradicted, "the carrier should have contradicted it");
    let Err(flaw) = check(shop, theirs) else { bail!("one hive's certificate passed as the other's") };
    tell(&[
        "",
        "4. All eight nodes are stopped. Each hive's certificate checks offline, against its own network.json:",
        &format!("   shop:    {}, signed by {} of its 4 nodes.", describe::status(at_shop.status), at_shop.signers),
        &format!("   carrier: {}, signed by {} of its 4 nodes.", at_carrier.status, at_carrier.signers),
        &format!("   The carrier's does not pass as the shop's: {flaw}."),
        "",
        "The demo has left nothing behind. For two hives of your own: credence testnet up --hives 2 --facts FILE",
    ])?;
    if context.json {
        output::json(&belief)?;
    }
    Ok(Exit::Done)
}

async fn start(temporary: &mut Temporary, truth: bool) -> Result<&mut Testnet> {
    let facts = temporary.path().join("facts.jsonl");
    fs_err::write(&facts, json!({"content": BELIEF, "true": truth}).to_string())?;
    let node = NodePlan { judges: vec![credence_judges::Config::facts(facts)], conduct: Conduct::Honest };
    temporary.up(&Plan::new(vec![node; 4])).await
}
