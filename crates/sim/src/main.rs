//! Runs many seeds, or replays one.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use credence_protocol::RULES;
use credence_sim::{Report, Scenario, Sighting, run};

/// Under load, the system's allocator takes a tenth of the processor.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Simulates hives under faults, and checks agreement, durability and progress.
#[derive(Parser)]
struct Arguments {
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many seeds to run.
    #[arg(long, default_value_t = 1)]
    count: u64,
    /// Print each scenario, and every message, crash and certificate.
    #[arg(long)]
    trace: bool,
    /// Go on after a seed fails.
    #[arg(long)]
    keep_going: bool,
}

fn main() -> ExitCode {
    let Arguments { seed: first, count, trace, keep_going } = Arguments::parse();
    let (started, mut told) = (Instant::now(), Instant::now());
    let (mut totals, mut failures) = (BTreeMap::new(), 0);
    for seed in first..first.saturating_add(count) {
        let scenario = Scenario::from_seed(seed);
        if trace {
            println!("{scenario:?}");
        }
        let mut print = |time: Duration, seen: Sighting<'_>| println!("{:9.4} {seen}", time.as_secs_f64());
        let outcome = catch_unwind(AssertUnwindSafe(|| run(&scenario, trace.then_some(&mut print))));
        match outcome.map_or(Err("it panicked".into()), |outcome| outcome.map_err(|violation| violation.to_string())) {
            Ok(report) => count_up(&mut totals, &scenario, &report),
            Err(cause) => {
                println!("seed {seed} fails: {cause}\nreplay it with --seed {seed} --trace");
                failures += 1;
                if !keep_going {
                    return ExitCode::FAILURE;
                }
            }
        }
        if told.elapsed() > Duration::from_secs(10) {
            eprintln!("{} of {count} seeds, {failures} failed", seed - first + 1);
            told = Instant::now();
        }
    }
    totals.iter().for_each(|(what, total)| println!("{total:>12}  {what}"));
    println!("{} of {count} seeds passed in {:.1?}", count - failures, started.elapsed());
    ExitCode::from(u8::from(failures > 0))
}

fn count_up(totals: &mut BTreeMap<String, u64>, scenario: &Scenario, report: &Report) {
    let mut add = |what: &str, amount: u64| *totals.entry(what.into()).or_default() += amount;
    add(&format!("hives of {:2} nodes", scenario.founders), 1);
    add("hives with Ed25519 votes", scenario.real_signatures.into());
    scenario.faulty.iter().for_each(|(_, flaw)| add(&format!("nodes with the flaw {flaw:?}"), 1));
    add("hives that upgraded", (scenario.rules < RULES).into());
    add("cases", report.cases);
    add("opinions of another hive", report.opinions);
    add("token commands", report.token_commands);
    add("blocks", report.blocks);
    add("crashes", report.crashes);
    add("epoch changes", report.epoch_changes);
    add("messages", report.messages);
    add("proofs of equivocation", report.proofs);
    add("simulated seconds", report.simulated.as_secs());
    add("snapshots installed", report.snapshots_installed);
    add("verdicts", report.verdicts);
    add("view changes", report.view_changes);
}
