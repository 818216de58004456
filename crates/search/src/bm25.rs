//! Okapi BM25. A text scores, for each term of the query, the term's [`rarity`] times its [`presence`] in that text.

/// BM25's k1, at its customary value: how soon repeating a term stops helping.
const SATURATION: f32 = 1.2;
/// BM25's b. It is under the customary 0.75, since a longer sentence says more, where a longer document often rambles.
const LENGTH_WEIGHT: f32 = 0.5;

/// The weight of a term that `holders` of `total` texts have. It is always positive.
pub fn rarity(total: u64, holders: u64) -> f32 {
    ((total.saturating_sub(holders) as f32 + 0.5) / (holders as f32 + 0.5)).ln_1p()
}

/// How much a term counts in a text that has it `repeats` times, and is `relative_length` times as long as is usual.
/// It is 1 for a single mention in a text of the usual length.
pub fn presence(repeats: usize, relative_length: f32) -> f32 {
    let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * relative_length);
    repeats as f32 * (SATURATION + 1.0) / (repeats as f32 + damping)
}
