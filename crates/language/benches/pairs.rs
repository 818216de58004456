//! Times the entailment model on a JSON file of `[premise, hypothesis]` pairs, for `benchmarks/compare_models.py`.

use std::error::Error;
use std::time::Instant;

use credence_language::{Entailment, Model};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let Ok(path) = std::env::var("CREDENCE_PAIRS") else {
        eprintln!("Run benchmarks/compare_models.py, which sets CREDENCE_PAIRS.");
        return Ok(());
    };
    let pairs: Vec<(String, String)> = serde_json::from_slice(&fs_err::read(path)?)?;
    let model = Entailment::load(&Model::entailment())?;
    // This reads the weights from the disk.
    model.score_all(&pairs[..1])?;

    let start = Instant::now();
    for (premise, hypothesis) in &pairs {
        model.score(premise, hypothesis)?;
    }
    let singly = start.elapsed().as_secs_f64();
    let start = Instant::now();
    let scores = model.score_all(&pairs)?;
    let together = start.elapsed().as_secs_f64();
    let entails: Vec<_> = scores.iter().map(|scores| scores.unwrap_or_default().entails).collect();
    println!(
        "{}",
        json!({"folder": Model::entailment().fetch()?, "singly": singly, "together": together, "entails": entails})
    );
    Ok(())
}
