#![no_main]

use credence_fuzz_targets::DOCUMENTS;

libfuzzer_sys::fuzz_target!(init: DOCUMENTS.seed_corpus(), |input: &[u8]| {
    (DOCUMENTS.run)(input);
});
