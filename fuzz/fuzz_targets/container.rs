#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| treepie_fuzz::container(bytes));
