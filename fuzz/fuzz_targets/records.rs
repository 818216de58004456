#![no_main]

use credence_fuzz_targets::RECORDS;

libfuzzer_sys::fuzz_target!(init: RECORDS.seed_corpus(), |input: &[u8]| {
    (RECORDS.run)(input);
});
