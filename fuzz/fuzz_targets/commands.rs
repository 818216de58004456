#![no_main]

use credence_fuzz_targets::COMMANDS;

libfuzzer_sys::fuzz_target!(init: COMMANDS.seed_corpus(), |input: &[u8]| {
    (COMMANDS.run)(input);
});
