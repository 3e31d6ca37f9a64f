//! The IR's tests, as one binary.

mod reference;
mod text;
mod validate;

use std::path::Path;

/// Compares text with a file, given from the crate's folder. `TREEPIE_BLESS=1` writes the file instead.
fn expect_file(path: &str, found: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("TREEPIE_BLESS").is_some() {
        std::fs::write(&path, found).unwrap();
    }
    let expected = std::fs::read_to_string(&path).unwrap();
    assert!(expected == found, "{} is out of date (TREEPIE_BLESS=1 rewrites it):\n{found}", path.display());
}
