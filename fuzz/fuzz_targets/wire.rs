#![no_main]

use credence_fuzz_targets::WIRE;

libfuzzer_sys::fuzz_target!(init: WIRE.seed_corpus(), |input: &[u8]| {
    (WIRE.run)(input);
});
