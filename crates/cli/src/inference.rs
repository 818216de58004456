//! How many threads the language models get. Their library takes that only from the environment, and without it reads
//! `/proc/cpuinfo` for every matrix product.

/// The variables that the user has not set, for one of `processes` that share this machine.
pub fn settings(processes: usize) -> impl Iterator<Item = (&'static str, String)> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    // The second pool spins between steps that are too small to be worth sharing out.
    [("RAYON_NUM_THREADS", (cores / processes).max(1)), ("CANDLE_NUM_THREADS", 1)]
        .into_iter()
        .filter(|(name, _)| std::env::var_os(name).is_none())
        .map(|(name, threads)| (name, threads.to_string()))
}
